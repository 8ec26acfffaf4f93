// The examples in the docs. Those in other languages are run by the tests of their own features.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { COMMANDS } from "../../../cli/commands.ts";
import { loadConfig } from "../../../cli/config/load.ts";
import { configSchema } from "../../../worker/config/schema.ts";
import { MANAGED_RULES } from "../../../worker/firewall/managed-rules.ts";
import { folderWith, merlon, ROOT, start } from "../../support/cli.ts";
import { examplesIn, PAGES, textOf } from "../../support/docs.ts";
import { ADMIN_TOKEN, serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

const all = (language) => PAGES.flatMap((page) => examplesIn(page, language));
const ruleset = (phase, rule) => JSON.stringify({ phase, rules: [{ action: "block", ...rule }] });

const VISIT = '192.0.2.1 - - [02/Mar/2026:10:00:01 +0000] "GET / HTTP/1.1" 200 5\n';

/** The files that examples name. */
const FILES = {
  "access.log.1": VISIT,
  "access.log.2.gz": gzipSync(VISIT),
  "requests.json.gz": gzipSync(JSON.stringify({ ClientRequestMethod: "GET", ClientRequestURI: "/" })),
  "live.toml": 'origin = "none"',
  "scanners.csv": "address\n192.0.2.1",
  "office.csv": "192.0.2.0/24",
  "custom.json": ruleset("http_request_firewall_custom", { expression: "not ip.src in $office" }),
  "rate-limits.json": ruleset("http_ratelimit", {
    expression: "true",
    ratelimit: { characteristics: ["ip.src"], period: 60, requests_per_period: 9 },
  }),
};

test.each(all("toml"))("the config at $where is valid", ({ code }) => {
  const folder = folderWith({ ...FILES, "merlon.toml": code });
  const { warnings } = loadConfig(join(folder, "merlon.toml"), "cloudflare");
  expect(warnings).toHaveLength(code.includes("acknowledge_missing_fields") ? 1 : 0);
});

describe("shell examples", () => {
  /** Run by clone.test.ts, install.test.ts, and the dashboard's and the trainer's tests; each deploy as a dry run. */
  const RUN_ELSEWHERE = /^(npm (start|test|ci|install|run (demo:traffic|train))|npx wrangler deploy)\b.*$/gm;
  const PRELUDE = `set -e
    merlon() { "${process.execPath}" "${ROOT}/cli/bin.ts" "$@"; }
    wrangler() { "${ROOT}/node_modules/.bin/wrangler" "$@" --help | grep -q "wrangler $1 $2"; } # The rest needs an account.
    npx() { "$@"; }
    curl() { command curl --fail --silent --show-error "$@"; }`;
  let server;
  beforeAll(async () => {
    server = await serve({
      origin: "none",
      live: { enabled: true },
      clients: { enabled: true },
      lists: { blocked: [], spam: { kind: "similar", items: [] } },
      speedtest: { enabled: true, megabytes_per_minute: 1_000_000 },
    });
  });
  afterAll(() => server.stop());

  function run(code) {
    const script = code
      .replace(RUN_ELSEWHERE, "")
      .replace(/https:\/\/example\.com|http:\/\/127\.0\.0\.1:8787/g, server.url)
      .replace("--host 0.0.0.0 --port 8080 --data /var/lib/merlon", "--host 127.0.0.1 --port 0 --data data");
    const cwd = folderWith(
      code.includes("merlon init") ? {} : { ...FILES, "merlon.toml": 'origin = "none"' },
    );
    const running = start("bash", ["-c", `${PRELUDE}\n${script}`], {
      cwd,
      env: { MERLON_ADMIN_TOKEN: ADMIN_TOKEN },
      detached: true,
    });
    onTestFinished(() => running.ended || process.kill(-running.child.pid));
    return running;
  }

  test.each(all("sh").filter(({ code }) => code.replace(RUN_ELSEWHERE, "").trim()))(
    "$where runs",
    async ({ code }) => {
      const running = run(code);
      const isServing = () => running.stderr.includes("listening on");
      await until(() => running.ended || isServing(), { timeout: 80_000 });
      expect(running.status === 0 || isServing(), running.stderr).toBe(true);
    },
  );

  test.each(examplesIn("docs/cli.md", "console"))("$where prints what it shows", async ({ code }) => {
    const { stdout } = await run(code.match(/(?<=^\$ ).*/gm).join("\n")).done;
    expect(stdout).toBe(code.replace(/^\$ .*\n/gm, ""));
  });
});

test.each(PAGES)("every link in %s leads somewhere", (page) => {
  const anchorsIn = (path) =>
    textOf(path)
      .match(/(?<=^#+ ).*/gm)
      .map((title) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
  const prose = textOf(page).replace(/```.*?```|`[^`\n]*`/gs, "");
  const broken = [...prose.matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsIn(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test.each([
  ["README.md", PAGES.filter((page) => page !== "README.md")],
  ["docs/cli.md", [...COMMANDS.keys()].map((name) => `| \`${name}\` `)],
  ["docs/config.md", Object.keys(configSchema.entries)],
  ["docs/firewall.md", MANAGED_RULES.map(({ id }) => id)],
])("%s leaves nothing out", (page, names) =>
  expect(names.filter((name) => !textOf(page).includes(name))).toEqual([]),
);

test.each([...COMMANDS.keys()])("merlon %s --help gives an example", async (name) => {
  expect(await merlon([name, "--help"])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(new RegExp(`Examples?:\\n.*merlon ${name}`, "s")),
  });
});
