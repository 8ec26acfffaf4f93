// What the cache tells the analytics of the bytes that it sent, and of those that it spared the origin.
import { gzipSync } from "node:zlib";
import { test } from "vitest";
import { FRESH, useSite } from "../../support/site.ts";
import { sleep, until } from "../../support/wait.ts";

const site = useSite({ beacon: { enabled: true } });
const TEXT = Array.from({ length: 900 }, (_, n) => `.c${n} { top: ${n}px }`).join("\n");
const PAGE = `<body>${TEXT}</body>`;
const [CSS, HTML] = [{ "content-type": "text/css" }, { "content-type": "text/html" }];
const BROTLI = { "accept-encoding": "br" };
const PRIVATE = { "cache-control": "private" };
const ZIPPED = gzipSync(TEXT.repeat(10));

async function inPieces(_, response) {
  response.writeHead(200, FRESH).write(TEXT);
  await sleep(50);
  response.end(TEXT);
}

test.concurrent.for([
  [
    "a compressed style sheet",
    { headers: { ...FRESH, ...CSS }, body: TEXT },
    [BROTLI, BROTLI, {}],
    2 * TEXT.length,
  ],
  [
    "a range, and a 304",
    { headers: { ...FRESH, etag: '"v"' }, body: TEXT },
    [{}, { range: "bytes=0-9" }, { "if-none-match": '"v"' }],
    10,
  ],
  ["a page with the beacon", { headers: { ...FRESH, ...HTML }, body: PAGE }, [{}, BROTLI], PAGE.length],
  ["a private page with the beacon", { headers: { ...PRIVATE, ...HTML }, body: PAGE }, [{}, BROTLI], 0],
  [
    "a copy that is decoded",
    { headers: { ...FRESH, ...CSS, "content-encoding": "gzip" }, body: ZIPPED },
    [{}, {}],
    ZIPPED.length,
  ],
  ["a body of no stated length", inPieces, [{}, {}], 2 * TEXT.length],
])("%s", async ([, answer, requests, spared], { expect }) => {
  const page = site.page(answer);
  let bytes = 0;
  for (const headers of requests) bytes += (await page.get(headers)).body.length;
  const totals = async () =>
    (await (await site.merlon.api(`/analytics/requests?path=${page.path}`)).json()).total;
  await until(async () => (await totals()).count === requests.length, { every: 300 });
  await expect
    .poll(totals, { timeout: 20_000, interval: 300 })
    .toMatchObject({ sums: { bytes, spared, unsized: 0 } });
});
