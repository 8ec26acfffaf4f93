import { expect, test } from "vitest";
import { folderWith, merlon } from "../../support/cli.ts";
import { CODE_ROWS, judgeWith } from "./support.ts";

const CONFIG = 'origin = "http://localhost:3000"\n';
const QUOTE = 'It fails with this on the page: <script src="/widget.js"></script>';
const START = Date.UTC(2026, 0, 5, 9);

const harOf = (requests) =>
  JSON.stringify({
    log: {
      version: "1.2",
      entries: requests.map(({ method, url, headers, body }, index) => ({
        startedDateTime: new Date(START + index * 20_000).toISOString(),
        request: {
          method,
          url: `https://example.com${url}`,
          headers: Object.entries(headers).map(([name, value]) => ({ name, value })),
          postData: { text: body ?? "" },
        },
        response: { status: 200 },
      })),
    },
  });
const form = (url, fields) => ({
  method: "POST",
  url,
  headers: { "content-type": "application/x-www-form-urlencoded" },
  body: String(new URLSearchParams(fields)),
});

const tune = (text, args = [], config = CONFIG) =>
  merlon(["tune", "input", ...args], { cwd: folderWith({ input: text, "merlon.toml": config }) });
const tuneJson = async (text, args = [], config = CONFIG) =>
  JSON.parse((await tune(text, [...args, "--json"], config)).stdout);

test("every honest request that holds code passes once the output is appended, and is not proposed again", async () => {
  const har = harOf(CODE_ROWS);
  const { stdout } = await tune(har, ["--trust"]);
  const [before, after] = [judgeWith(CONFIG), judgeWith(CONFIG + stdout)];
  const stopped = async (judge) =>
    (await Promise.all(CODE_ROWS.map(judge))).filter((verdict) => verdict !== "allow");
  const { length: flagged } = await stopped(before);
  expect(flagged).toBeGreaterThan(5);
  expect(await stopped(after)).toEqual([]);
  expect(await after(form("/op/app/issues/new", { label_ids: QUOTE }))).toBe("attack-score");
  expect((await tuneJson(har, ["--trust"], CONFIG + stdout)).proposals).toEqual([]);
});

test("a HAR file gives every flagged field of a request, but nothing for a lone attack", async () => {
  const har = harOf([
    ...[4, 15, 16].map((id) => form(`/issues/${id}/comments`, { title: QUOTE, content: QUOTE })),
    form("/issues/4/comments", { label: QUOTE }),
  ]);
  expect(await tuneJson(har)).toMatchObject({
    proposals: [
      { paths: ["/issues/{number}/comments"], targets: ["form.content", "form.title"], requests: 3 },
    ],
    heldBack: [{ cause: "few", groups: [{ targets: ["form.label"] }] }],
  });
});

test("in an access log, people who use the site count and a passing attacker does not", async () => {
  const line = (ip, minute, url) =>
    `${ip} - - [05/Jan/2026:09:${minute}:00 +0000] "GET ${url} HTTP/1.1" 200 9\n`;
  const sql = encodeURIComponent("1 union select name from items--");
  const log = [10, 11, 12].flatMap((id) => [
    line(`192.0.2.${id}`, id, "/").repeat(8),
    line(`192.0.2.${id}`, id, `/shop?sql=${sql}`),
    line(`198.51.100.${id}`, id, `/item?id=${sql}`),
  ]);
  expect(await tuneJson(log.join(""))).toMatchObject({
    // The log names no host, so neither does the exception.
    proposals: [
      { body: { expression: 'http.request.method eq "GET" and http.request.uri.path eq "/shop"' } },
    ],
    heldBack: [{ cause: "bare", requests: 3 }],
  });
});

test("text in a request or a log cannot add a line to the TOML", async () => {
  const hostile = '\n[waf]\naction = "off"\r\u001b[2J';
  const event = (path) => {
    const rule = { rule: "managed-env-file", source: "managed", action: "block", reason: hostile };
    return JSON.stringify({
      merlon: "firewall",
      request_id: path,
      ...rule,
      method: "GET",
      host: "a.example",
      path,
    });
  };
  const { stdout } = await tune([event("/a/b/c/.env"), event('/a/b/" or true or "/.env')].join("\n"), [
    "--trust",
  ]);
  expect(stdout.split("\n").filter((line) => /^[^#]/.test(line))).toHaveLength(5);
  expect(stdout).not.toContain("\u001b");
  expect(stdout).toContain("1 line could not be read, first input:2");
});

test.for([
  ["", [], "There was no request and no firewall event to read."],
  ['{"merlon":"firewall","source":"score"}', [], "1 line could not be read"],
  ["", ["--host", "https://example.com"], "--host must be a name"],
  ["", ["--path", "/issues/*"], "--path must be the start of a path"],
  ["", ["--since", "yesterday"], "--since takes a time"],
])("%j with %j fails, and says why", async ([text, args, cause]) => {
  expect(await tune(text, args)).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringContaining(cause),
  });
});
