import { expect, test } from "vitest";
import { Engine } from "../../../worker/engine/engine.ts";
import { skipFinder } from "../../../worker/engine/html.ts";
import { scriptInjection } from "../../../worker/transform/injection.ts";
import { preparePage } from "../../../worker/transform/pages.ts";
import { engine } from "../../support/edge.ts";

const TAG = '<script async src="/_merlon/beacon.js"></script>';
const exchange = {
  facts: { authority: "shop.example", headers: new Headers() },
  injectBeacon: true,
  report: {},
};
const injection = scriptInjection(skipFinder(new Engine(engine, 0)));
const rewrite = (body, headers = {}) =>
  preparePage(injection, exchange, {
    response: new Response(body, { headers: { "content-type": "text/html", ...headers } }),
  }).response;
const inject = (html, headers) => rewrite(html, headers).text();

test.each([
  ["<html><body><p>a</body></html>", `<html><body><p>a${TAG}</body></html>`],
  ["<!doctype html><title>t</title><p>a", `<!doctype html><title>t</title><p>a${TAG}`],
  ["<BODY>a</BODY><body>b</body>", `<BODY>a${TAG}</BODY><body>b</body>`],
  [
    "<body><!-- </body> --><script>'</body>'</script></body>",
    `<body><!-- </body> --><script>'</body>'</script>${TAG}</body>`,
  ],
  [`<body><!-- ${TAG} --></body>`, `<body><!-- ${TAG} -->${TAG}</body>`],
  [
    "<body><template><body>a</body></template></body>",
    `<body><template><body>a</body></template>${TAG}</body>`,
  ],
  ["<body><svg><body/></svg></body>", `<body><svg><body/></svg>${TAG}</body>`],
  ["<body><svg><title/><style/></svg></body>", `<body><svg><title/><style/></svg>${TAG}</body>`],
  [
    "<body><script><!--<script></script></body>--></script></body>",
    `<body><script><!--<script></script></body>--></script>${TAG}</body>`,
  ],
  [`<html><body>a</body>${TAG}</html>`, `<html><body>a${TAG}</body></html>`],
  [
    `<body></body><script src="//shop.example/_merlon/beacon.js" data-release='v"2'></script>`,
    `<body>${TAG}</body><meta name="release" content="v&quot;2">`,
  ],
])("the tag goes in once: %s", async (html, expected) => {
  expect(await inject(html)).toBe(expected);
});

test.each([
  ["has the tag in its head", `<html><head>${TAG}</head><body></body></html>`],
  ["has the tag after a quoted document", `<body><div><body>a</body></div>${TAG}</body>`],
  [
    "reports to another Merlon",
    '<body><p><script defer src="https://rum.example/_merlon/beacon.js?v=2"></script></body>',
  ],
  ["has the tag after a drawing that it never closed", `<body><div><svg></div>${TAG}</body>`],
  ["is a fragment", "<li>one</li><li>two</li>"],
  ["is AMP", "<!doctype html><html ⚡><body></body></html>"],
  ["is empty", ""],
  ["stops inside a script", "<body><script>let a = 1;"],
  ["stops inside a tag", '<body><a href="'],
  ["stops inside a comment", "<body><!-- a"],
])("a page that %s is left alone", async (_, html) => {
  expect(await inject(html)).toBe(html);
});

test("a download is left alone", async () => {
  expect(await inject("<body></body>", { "content-disposition": "attachment" })).toBe("<body></body>");
});

test.each([
  [
    {
      "content-security-policy":
        "default-src 'nonce-d'; style-src 'nonce-s'; script-src 'self' 'nonce-Ab+/='",
    },
    "",
    "Ab+/=",
  ],
  [{ "content-security-policy": "script-src 'nonce-a'; script-src-elem 'nonce-b'" }, "", "b"],
  [{ "content-security-policy": "img-src *, Default-Src 'nonce-a'" }, "", "a"],
  [{ "content-security-policy-report-only": "script-src 'nonce-r'" }, "", "r"],
  [{}, `<meta http-equiv="Content-Security-Policy" content="script-src &#39;nonce-m&#39;">`, "m"],
  [{ "content-security-policy": "style-src 'nonce-s'" }, "", undefined],
  [{ "content-security-policy": `script-src 'nonce-"><b>'` }, "", undefined],
])("the nonce of %j %s is %s", async (headers, meta, nonce) => {
  const html = await inject(`<head>${meta}</head><body></body>`, headers);
  expect(html).toContain(nonce ? TAG.replace(">", ` nonce="${nonce}">`) : TAG);
});

test("a base on another host does not move the script", async () => {
  expect(await inject('<base href="https://cdn.example/"><body></body>')).toContain(
    'src="//shop.example/_merlon/beacon.js"',
  );
});

test.each(["windows-1252", "shift_jis", "no-such-charset"])("bytes in %s pass unchanged", async (charset) => {
  const bytesOf = (text) => Uint8Array.from(text, (character) => character.charCodeAt(0));
  const response = rewrite(bytesOf('<body title="\xe9">\x93\xfa\xff</body>'), {
    "content-type": `text/html; charset=${charset}`,
  });
  expect(await response.bytes()).toEqual(bytesOf(`<body title="\xe9">\x93\xfa\xff${TAG}</body>`));
  expect(response.headers.get("content-type")).toBe(`text/html; charset=${charset}`);
});

test("a page in UTF-16 passes untouched", async () => {
  const bytes = Uint8Array.from([
    0xff,
    0xfe,
    ...[..."<html><body></body>"].flatMap((character) => [character.charCodeAt(0), 0]),
  ]);
  expect(await rewrite(bytes).bytes()).toEqual(bytes);
});

test("the start of a page is sent before its end has arrived", async () => {
  const { readable, writable } = new TextEncoderStream();
  const writer = writable.getWriter();
  const reader = rewrite(readable).body.pipeThrough(new TextDecoderStream()).getReader();
  let seen = "";
  async function expectSoFar(expected) {
    while (seen.length < expected.length) seen += (await reader.read()).value;
    expect(seen).toBe(expected);
  }
  writer.write("<body><h1>Hello</h1></bo");
  await expectSoFar("<body><h1>Hello</h1>");
  writer.write("dy>");
  writer.close();
  await expectSoFar(`<body><h1>Hello</h1>${TAG}</body>`);
});

const inChunks = (html, size) =>
  ReadableStream.from(
    html.match(new RegExp(`.{1,${size}}`, "g")).map((text) => new TextEncoder().encode(text)),
  );

test.each([1, 7, 4096, 100_000])("a page gets the same edits in chunks of %i", async (size) => {
  const filler = "<p>text</p>".repeat(size < 100 ? 20 : 10_000);
  const body = `<body>${filler}<select><style>a{}</style></select>${filler}`;
  const own = '<script src="/_merlon/beacon.js" data-release=7>"text"</script>';
  expect(await inject(inChunks(`${body}</body>${own}${filler}`, size))).toBe(
    `${body}${TAG}</body><meta name="release" content="7">${filler}`,
  );
});

test.each([4096, 1_000_000])("tags of any length are passed on, in chunks of %i", async (size) => {
  const long = `${"a".repeat(200_000)}></body>`;
  const body = `<body><img src="data:${long}"><meta content='${long}'><script title="${long}">"</body>"</script>`;
  expect(await inject(inChunks(`${body}</body>`, size))).toBe(`${body}${TAG}</body>`);
});

test("a page that the origin cuts short fails, rather than passing for whole", async () => {
  async function* cut() {
    yield new TextEncoder().encode("<body>half");
    throw new Error("connection lost");
  }
  await expect(inject(ReadableStream.from(cut()))).rejects.toThrow();
});

const whole = async (body, length) => {
  const report = {};
  const headers = { "content-type": "text/html", "content-length": length };
  const answer = { response: new Response(body, { headers }) };
  return { report, ...(await preparePage(injection, { ...exchange, report }, answer, 100)) };
};

test.each([
  ["<body>a</body>", `<body>a${TAG}</body>`],
  ["<body>a", `<body>a${TAG}`],
  ["<body><script>a</scr", "<body><script>a</scr"],
])("a small page is edited in one piece, and its length is known at once: %s", async (html, expected) => {
  const { response, report } = await whole(html, html.length);
  expect(report).toEqual({ bytes: expected.length });
  expect(await response.text()).toBe(expected);
});

test("the start of a small page does not wait for a slow end", async () => {
  const { readable, writable } = new FixedLengthStream(14);
  const writer = writable.getWriter();
  writer.write(new TextEncoder().encode("<body>a"));
  const reader = (await whole(readable, 14)).response.body.pipeThrough(new TextDecoderStream()).getReader();
  expect((await reader.read()).value).toBe("<body>a");
  writer.write(new TextEncoder().encode("</body>"));
  expect((await reader.read()).value).toBe(`${TAG}</body>`);
});

test("a small page that the origin cuts short fails too", async () => {
  const { readable, writable } = new FixedLengthStream(50);
  writable.abort(new Error("connection lost"));
  await expect((await whole(readable, 50)).response.text()).rejects.toThrow();
});
