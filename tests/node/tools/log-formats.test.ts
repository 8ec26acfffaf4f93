import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { readAccessLine } from "../../../cli/replay/access-log.ts";
import { readHarEntry } from "../../../cli/replay/har.ts";
import { readLogpushRecord } from "../../../cli/replay/logpush.ts";
import { readEntries } from "../../../cli/replay/read.ts";
import { accessLine, FORMATS, harEntry, logpushRecord } from "./logs.ts";
import { SAVED_FORMS } from "./support.ts";

const SITE = "https://example.com";
const STAMP = "[10/Oct/2026:13:55:36 -0700]";
const TIME = Date.UTC(2026, 9, 10, 20, 55, 36);

const plain = (read) =>
  "cause" in read
    ? read
    : {
        ...read,
        headers: Object.fromEntries([...read.headers.keys()].map((name) => [name, read.headers.get(name)])),
      };
const line = (text) => plain(readAccessLine(text, SITE));

async function entriesIn(content, chunkSize = 65_536) {
  const bytes = Buffer.from(content);
  async function* chunks() {
    for (let at = 0; at < bytes.length; at += chunkSize) yield bytes.subarray(at, at + chunkSize);
  }
  return (await Array.fromAsync(readEntries(chunks(), SITE))).map(({ read }) => plain(read));
}

describe("an access log's line", () => {
  it.each([
    ["192.0.2.1 - -", "https://example.com/a", "192.0.2.1"],
    ["2001:db8::1 - ada lovelace", "https://example.com/a", "2001:db8::1"],
    ['192.0.2.1 ident ""', "https://example.com/a", "192.0.2.1"],
    ["192.0.2.1, 10.0.0.1 - -", "https://example.com/a", "192.0.2.1"],
    ["shop.example 192.0.2.1 - -", "https://shop.example/a", "192.0.2.1"],
    ["shop.example:80 192.0.2.1 - ada", "http://shop.example/a", "192.0.2.1"],
    ["shop.example:8080 192.0.2.1 - -", "https://shop.example/a", "192.0.2.1"],
  ])("may start with %s", (start, url, clientIp) => {
    expect(line(`${start} ${STAMP} "GET /a HTTP/2.0" 304 -`)).toMatchObject({
      url,
      time: TIME,
      cf: { clientIp, httpProtocol: "HTTP/2" },
      response: { status: 304 },
    });
  });

  it.each([
    ["nginx", String.raw`a \x22b\x22 \x5C \xD0\x96`],
    ["Apache", String.raw`a \"b\" \\ \xd0\x96`],
    ["nginx's escape=json", String.raw`a \"b\" \\ \u0416`],
  ])("is unescaped as %s writes it", (_, escaped) => {
    expect(line(accessLine({ url: `/?q=${escaped}`, agent: escaped }))).toMatchObject({
      url: `${SITE}/?q=a "b" \\ Ж`,
      headers: { "user-agent": 'a "b" \\ Ж' },
    });
  });

  it("keeps the path as sent, and takes X-Forwarded-For from nginx's packaged format", () => {
    expect(line(`${accessLine({ url: "//x/..%2fadmin" })} "198.51.100.7" rt=0.003`)).toMatchObject({
      url: `${SITE}//x/..%2fadmin`,
      headers: { "x-forwarded-for": "198.51.100.7" },
    });
    expect(line(`${accessLine({})} "HIT"`).headers).toEqual({ "user-agent": "Mozilla/5.0" });
  });

  it.each([
    ["2026/10/10 13:55:36 [error] 12#12: open() failed", "not in the common or combined"],
    [`web-1 | ${accessLine({})}`, "not in the common or combined"],
    [accessLine({}).slice(0, -5), "cut short"],
    [accessLine({}).replace("Mar", "Mär"), "time"],
    [String.raw`192.0.2.1 - - ${STAMP} "\x16\x03\x01" 400 0`, "other than HTTP"],
    [`192.0.2.1 - - ${STAMP} "-" 408 -`, "other than HTTP"],
    [accessLine({ method: "CONNECT", url: "example.com:443" }), "not for a path"],
    [accessLine({ agent: String.raw`a\x0Ab` }), "HTTP forbids"],
  ])("is unreadable as %s", (text, cause) => {
    expect(line(text)).toEqual({ cause: expect.stringContaining(cause) });
  });
});

describe("a Logpush record", () => {
  const record = (fields) => plain(readLogpushRecord({ ...logpushRecord({}), ...fields }, SITE));

  it.each([TIME / 1e3, TIME, TIME * 1e6, String(TIME * 1e6), "2026-10-10T20:55:36Z", "2026-10-10 20:55:36"])(
    "may give its time as %j",
    (EdgeStartTimestamp) => expect(record({ EdgeStartTimestamp }).time).toBe(TIME),
  );

  it("supplies what rules read of the visitor", () => {
    const fields = { ClientCountry: "de", ClientASN: 64500, BotScore: 3, ClientSSLProtocol: "none" };
    expect(record({ ...fields, Cookies: { a: "1" }, RequestHeaders: { "X-Key": "k" } })).toMatchObject({
      url: "http://example.com/",
      headers: { cookie: "a=1", "x-key": "k" },
      cf: { country: "DE", continent: "EU", isEUCountry: "1", asn: 64500, botManagement: { score: 3 } },
    });
  });

  it("may be a firewall event", () => {
    const event = { ClientRequestURI: undefined, ClientRequestPath: "/a", ClientRequestQuery: "?b=1" };
    expect(record(event).url).toBe(`${SITE}/a?b=1`);
  });
});

describe("a HAR entry", () => {
  const entry = (request) => plain(readHarEntry({ request: { ...harEntry({}).request, ...request } }));

  it("has its body, type and cookies even where they are listed apart", () => {
    const postData = { mimeType: "application/x-www-form-urlencoded", params: [{ name: "a", value: "1 2" }] };
    const { headers, body } = entry({ postData, cookies: [{ name: "id", value: "7" }] });
    expect(headers).toEqual({
      "user-agent": "Mozilla/5.0",
      cookie: "id=7",
      "content-type": postData.mimeType,
    });
    expect(Buffer.from(body).toString()).toBe("a=1+2");
  });

  it("may be a WebSocket, but not a data: URL", () => {
    expect(entry({ url: "wss://example.com/live" }).url).toBe(`${SITE}/live`);
    expect(entry({ url: "data:image/png;base64,AAAA" })).toHaveProperty("cause");
  });
});

describe.each(Object.entries(FORMATS))("%s", (_, write) => {
  const text = write([{ url: "/a?q=é" }, { url: "/b", agent: "Жанна 😀", second: 1 }]);

  it("reads the same however it is saved, packed or cut into chunks", async () => {
    const clean = await entriesIn(text);
    expect(clean).toMatchObject([{ url: `${SITE}/a?q=é` }, { headers: { "user-agent": "Жанна 😀" } }]);
    for (const saved of [text, ...Object.values(SAVED_FORMS).map((save) => save(text))]) {
      expect(await entriesIn(saved, 1)).toEqual(clean);
      expect(await entriesIn(gzipSync(saved), 7)).toEqual(clean);
    }
  });

  it("gives requests, causes or a plain error when it is damaged", async () => {
    const damage = fc.tuple(fc.nat(text.length), fc.nat(20), fc.string({ unit: "binary", maxLength: 4 }));
    const property = fc.asyncProperty(damage, async ([at, length, junk]) => {
      const read = await entriesIn(text.slice(0, at) + junk + text.slice(at + length)).catch((error) => {
        expect(error.message).toMatch(/JSON/);
        return [];
      });
      for (const entry of read) expect(entry.cause ?? entry.url).toMatch(/^[a-z]/);
    });
    await fc.assert(property, { seed: 6, numRuns: 300 });
  });
});

it("reads JSON of any shape without throwing", () => {
  const keys = fc.constantFrom(
    ...Object.keys(logpushRecord({})),
    ...Object.keys(harEntry({}).request),
    "postData",
  );
  const property = fc.property(fc.dictionary(keys, fc.jsonValue()), (fields) => {
    const har = readHarEntry({ request: { ...harEntry({}).request, ...fields } });
    for (const read of [har, readLogpushRecord({ ...logpushRecord({}), ...fields }, SITE)]) {
      expect(read.cause ?? read.url).toBeTypeOf("string");
    }
  });
  fc.assert(property, { seed: 6, numRuns: 500 });
});

it("passes over a line that is too long, and refuses JSON that nests without end", async () => {
  expect(await entriesIn(`${"a".repeat(2 ** 21)}\n${accessLine({})}`)).toMatchObject([
    { cause: "it is longer than 1 MB" },
    { url: `${SITE}/` },
  ]);
  await expect(entriesIn(`{"log":{"entries":${"[".repeat(5000)}`)).rejects.toThrow("nests more than");
});
