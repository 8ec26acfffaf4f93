import { once } from "node:events";
import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { createProgress } from "../../../cli/replay/progress.ts";
import { startMerlon } from "../../support/cli.ts";
import { EVERY_PHASE } from "../../support/every-phase.ts";
import { rule, SQL_INJECTION, under } from "../../support/rules.ts";
import { accessLine, FORMATS } from "./logs.ts";
import { hasControls, merlonIn, TERMINAL_ESCAPES } from "./support.ts";

const accessLog = FORMATS["an access log"];
const TRAFFIC = [
  { url: "/" },
  { url: "/admin/", status: 200 },
  { url: "/%61dmin", status: 404 },
  { url: SQL_INJECTION },
  { url: "/old" },
  ...[0, 1, 2, 3, 70].map((second) => ({ url: "/login", second })),
];

const replay = (files, args = [], options = {}) =>
  merlonIn({ "merlon.toml": EVERY_PHASE, ...files }, ["replay", ...args], options);

async function replayJson(log, args = [], files = {}) {
  const { status, stdout } = await replay({ log, ...files }, ["log", "--json", ...args]);
  return { status, ...JSON.parse(stdout) };
}

describe("merlon replay", () => {
  it.each(["an access log", "Logpush", "HAR"])(
    "reports %s by rule, on the log's own clock",
    async (format) => {
      const report = await replayJson(gzipSync(FORMATS[format](TRAFFIC)));
      expect(report).toMatchObject({
        status: 0,
        requests: 10,
        from: "2026-03-01T12:00:00.000Z",
        outcomes: { allow: 4, block: 3, "rate-limit": 2, redirect: 1 },
        unreadable: { count: 0 },
        neverFired: ["nowhere", "blog", "legacy", "office", "watch", "polar", "bulk", "private"],
      });
      expect(report.rules.slice(0, 3)).toMatchObject([
        { id: "admin", action: "block", count: 2, succeeded: 1, samples: [{ line: 2 }, { line: 3 }] },
        { id: "logins", action: "rate-limit", count: 2, samples: [{ line: 8 }] },
        { id: "attack-score", samples: [{ detail: expect.stringContaining("query.id") }] },
      ]);
    },
  );

  it("reads standard input, explains unreadable lines, and draws no bar into a pipe", async () => {
    const input = `${accessLog(TRAFFIC)}\nnot a log line\n{"cut": \nnor this\n`;
    const { status, stdout, stderr } = await replay({}, [], { input });
    expect([status, stderr]).toEqual([0, ""]);
    expect(stdout).toContain(
      "admin (block): 2 requests, of which 1 got 2xx in the log\n    standard input:2  ",
    );
    expect(stdout).toMatch(
      /3 unreadable lines:\n +2 because it is not in.*\n +standard input:12 {2}not a log line/,
    );
    expect(stdout).toMatch(/Never fired:\n +nowhere\n/);
    expect(stdout).toMatch(/Note: .* location, so live results may differ for polar/);
  });

  it("shows only what changes against another config", async () => {
    const rules = EVERY_PHASE.rules
      .filter(({ id }) => id !== "admin")
      .map((written) => ({ ...written, id: `was-${written.id}` }))
      .with(
        0,
        rule(
          "redirect",
          under("/old"),
          { from_value: { target_url: { value: "/older" } } },
          { id: "was-old" },
        ),
      );
    const files = { "old.toml": { ...EVERY_PHASE, rules } };
    expect(await replayJson(accessLog(TRAFFIC), ["--against", "old.toml"], files)).toMatchObject({
      changed: 3,
      changes: [
        {
          what: "outcome",
          before: { outcome: "allow" },
          after: { outcome: "block", rule: "admin" },
          count: 2,
        },
        { what: "answer", samples: [{ detail: "redirect (301) to /older -> redirect (301) to /new" }] },
      ],
    });
    const same = await replay({ log: accessLog(TRAFFIC) }, ["log", "--against", "merlon.toml"]);
    expect(same.stdout).toContain("Nothing changes.");
  });

  it("counts failed logins by the logged status", async () => {
    const ratelimit = {
      period: 60,
      requests_per_period: 2,
      counting_expression: "http.response.code eq 401",
    };
    const config = { rules: [rule("block", "true", undefined, { ratelimit })] };
    const visits = (ip, status) => Array.from({ length: 6 }, () => ({ ip, status }));
    const log = accessLog([...visits("192.0.2.1", 200), ...visits("192.0.2.2", 401)]);
    const { rules } = await replayJson(log, [], { "merlon.toml": config });
    expect(rules).toMatchObject([{ count: 3, samples: [{ ip: "192.0.2.2" }] }]);
  });

  it("does not take a log that is out of order, or has no times, for a flood", async () => {
    const backwards = [9, 8, 7, 6, 5].map((hour) => ({ url: "/login", second: hour * 3600 }));
    const timeless = FORMATS.Logpush(backwards).replaceAll("EdgeStartTimestamp", "Other");
    for (const [log, note] of [
      [accessLog(backwards), "clock goes back at 4 requests"],
      [timeless, "time, so live results may differ for logins"],
    ]) {
      const { outcomes, notes } = await replayJson(log);
      expect([outcomes.allow, notes.join()]).toEqual([5, expect.stringContaining(note)]);
    }
  });

  it("takes the site from --site, and leaves out other hosts", async () => {
    const log = accessLog([{ url: "/admin" }, { url: "http://ads.example/admin" }]);
    expect(await replayJson(log, ["--site", "http://shop.example", "--host", "shop.example"])).toMatchObject({
      otherHosts: 1,
      rules: [{ samples: [{ url: "http://shop.example/admin" }] }],
    });
  });

  it.each([[[]], [["--json"]]])("keeps logged text from commanding the terminal (%j)", async (args) => {
    const log = `${accessLog([{ url: `/admin/${TERMINAL_ESCAPES}\\x1b[0m` }])}junk ${TERMINAL_ESCAPES}\n`;
    const { stdout } = await replay({ log }, ["log", ...args]);
    expect(stdout.match(/owned/g)).toHaveLength(2);
    expect(hasControls(stdout)).toBe(false);
  });

  it.each([
    [{}, "cannot read log: there is no such file"],
    [{ log: "" }, "no request to replay"],
    [{ log: accessLog(TRAFFIC).replaceAll("\n", "\r") }, "no request to replay: it holds a CR with no LF"],
    [{ log: Buffer.from("28b52ffd0000", "hex") }, "it is a zstd file"],
    [{ log: gzipSync(accessLog(TRAFFIC)).subarray(0, -20) }, "gzip data is damaged or cut short"],
    [{ log: FORMATS.HAR(TRAFFIC).slice(0, -200) }, "the JSON is cut short"],
  ])("fails with the cause (%#)", async (files, cause) => {
    expect(await replay(files, ["log"])).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
  });

  it("streams a log that is several times its heap", async () => {
    const running = startMerlon(["replay", "--json"], { env: { NODE_OPTIONS: "--max-old-space-size=64" } });
    const agent = "x".repeat(4000);
    for (let count = 0; count < 50_000; count++) {
      const line = accessLine({ url: `/admin/${count}`, ip: `10.0.${count >> 8}.${count & 255}`, agent });
      if (!running.child.stdin.write(`${line}\n`)) await once(running.child.stdin, "drain");
    }
    running.child.stdin.end();
    expect(JSON.parse((await running.done).stdout).outcomes.block).toBe(50_000);
  });
});

it.each([
  [1000, "[######------------------] 25%  1,234 requests"],
  [undefined, "0.0 MB  1,234 requests"],
])("draws progress on a terminal, and clears it (%s bytes)", (total, shown) => {
  const written = [];
  const progress = createProgress({ isTTY: true, write: (text) => written.push(text) }, total);
  progress.update(250, 1234);
  progress.clear();
  expect(written).toEqual([`\r\x1b[K${shown}`, "\r\x1b[K"]);
});
