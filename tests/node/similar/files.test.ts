// Lists of messages in files and feeds, and the commands that show them.
import { join } from "node:path";
import { stringify } from "smol-toml";
import { expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../../cli/config/load.ts";
import { readList } from "../../../worker/lists/read.ts";
import { folderWith, merlon } from "../../support/cli.ts";
import { startOrigin } from "../../support/origin.ts";
import { rule } from "../../support/rules.ts";
import { ADMIN_TOKEN, serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

const FIRST = '#1 offer: order #5521 is waiting; pay the "small" fee, today // or lose it';
const SECOND = "Hello, comment, share and follow us to win a brand new phone this week";
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
const rules = [rule("block", "any(http.request.body.form.values[*] in $spam)")];
const read = (text, column?) => readList(text, { kind: "similar", column }).items;

test.each([
  ["lines", `\ufeff# Seen in March\r\n${FIRST}\r\n\r\n ${SECOND}\r\n`],
  ["a JSON array", JSON.stringify([FIRST, SECOND], null, 2)],
  ["JSON Lines", [FIRST, SECOND].map((message, id) => JSON.stringify({ id, message })).join("\n")],
  ["CSV", `id,Message\n1,${quoted(FIRST)}\n,\n2,${quoted(SECOND)}\n`],
  ["CSV under a title", `Spam in March\n\nid,Message\n1,${quoted(FIRST)}\n2,${quoted(SECOND)}\n`],
  ["CSV of one column", `text\n${quoted(FIRST)}\n${SECOND}\n`],
  ["CSV with a named column", `sep=;\nid;Nachricht\n1;${quoted(FIRST)}\n2;${SECOND}\n`, "nachricht"],
])("messages are read whole from %s", (_, text, column?) => {
  expect(read(text, column)).toEqual([FIRST, SECOND]);
});

test("a quoted message may span lines", () => {
  expect(read(`id,body\n1,"${SECOND}\n# ${SECOND}"`)).toEqual([`${SECOND}\n# ${SECOND}`]);
});

test.each([
  [`text,body\na,b`, /Name one with `column`: "text" or "body"/],
  [`id,message\n1,${SECOND}`, /Put its message in quotes/],
  [`${FIRST}\n${"ab".repeat(140)}`, /280 hex digits/],
  ["<!doctype html>", /a web page/],
])("a doubtful file is refused: %#", (text, error) => {
  expect(() => read(text)).toThrow(error);
});

const load = (spam, files = {}) =>
  loadConfig(
    join(folderWith({ "merlon.toml": stringify({ lists: { spam }, rules }), ...files }), "merlon.toml"),
    "cloudflare",
  );

test("a file keeps its list's distance, and an entry that is too short is pointed out", () => {
  const { config, warnings } = load(
    { kind: "similar", file: "spam.txt", distance: 300 },
    { "spam.txt": `${FIRST}\nbuy now\n` },
  );
  expect(config.lists.values.spam.distance).toBe(300);
  expect(warnings).toEqual([expect.stringMatching(/spam.txt:2: warning: .*"buy now" matches nothing/)]);
});

test("only a similar list has a distance, or long entries", () => {
  const items = [FIRST.repeat(40)];
  expect(load({ kind: "similar", items }).warnings).toEqual([]);
  expect(() => load({ kind: "string", items })).toThrow("longer than 2048 characters");
  expect(() => load({ items: [FIRST], distance: 300 })).toThrow(
    '`distance` is for a list with kind = "similar"',
  );
});

test("a feed and live entries block copies under `merlon serve`, and the commands show distances and hashes", async () => {
  const origin = await startOrigin((_, response) => response.end(`${FIRST}\n`));
  const spam = { kind: "similar", url: `${origin.url}/spam.txt`, distance: 430 };
  const server = await serve({ origin: origin.url, live: { enabled: true }, lists: { spam }, rules });
  onTestFinished(() => Promise.all([server.stop(), origin.close()]));
  const env = { MERLON_ADMIN_TOKEN: ADMIN_TOKEN, MERLON_SITE: server.url };
  const bodyOf = (text) => new URLSearchParams({ message: `Hi! ${text}` });
  const status = async (text) => (await fetch(server.url, { method: "POST", body: bodyOf(text) })).status;

  await until(async () => (await status(FIRST)) === 403);
  expect(await status(SECOND)).toBe(200);
  expect((await merlon(["live", "add", "spam", SECOND], { env })).stdout).toMatch(/add [\da-f]{16}\.\.\./);
  expect(await status(SECOND)).toBe(403);
  const [pulled, traced] = await Promise.all([
    merlon(["pull"], { env }),
    merlon(["trace", "/", "--data", `${bodyOf(SECOND)}`, "--site", server.url], { env }),
  ]);
  expect(pulled.stdout).toMatch(/"[\da-f]{288}"/);
  expect(pulled.stdout).not.toContain("phone");
  expect(traced.stdout).toMatch(/Similar lists +\$spam: distance \d+, within the list's 430\n +Hi%21\+Hello/);
});
