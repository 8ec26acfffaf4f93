import * as fc from "fast-check";
import { expect, test } from "vitest";
import { instantiate } from "../../../wasm/pkg/engine.js";
import { TagEditor } from "../../../worker/transform/html/tag-editor.ts";
import { engine } from "../../support/edge.ts";

const WATCHED = ["body", "meta", "script", "style", "title", "textarea"];
const PIECES = [
  ...WATCHED.flatMap((name) => [
    `<${name}`,
    `<${name}>`,
    `</${name}>`,
    `</${name}`,
    `<${name.toUpperCase()} `,
  ]),
  ...["<p", "<p>", "<bodyguard>", "<averylongtagname", "<!--", "-->", "--!>", "<!", "<?", "</", "<!doctype"],
  ...["<", ">", ">", "/", "-", "=", '"', "'", " ", "\n", "a", "B", "é", ' a="', " b='", " c="],
];
const pages = fc.array(fc.constantFrom(...PIECES), { maxLength: 30, size: "max" }).map((all) => all.join(""));
const { skippableHtml } = instantiate(engine);
const noSkips = () => [];
const MARK = "\u0001";

async function readByHtmlRewriter(html) {
  const tags = [];
  function element(tag) {
    tags.push([tag.tagName, new Map([...tag.attributes].reverse())]);
    tag.before(MARK);
  }
  const rewriter = new HTMLRewriter().on(WATCHED.join(), { element });
  return { html: await rewriter.transform(new Response(html)).text(), tags };
}

function readByTagEditor(html, chunkSize, findSkips) {
  const tags = [];
  function onTag(tag) {
    if (tag.isEnd || !WATCHED.includes(tag.name)) return undefined;
    tags.push([tag.name, tag.attributes()]);
    return { before: MARK };
  }
  const editor = new TagEditor({ onTag, onEnd: () => "" }, findSkips);
  const bytes = new TextEncoder().encode(html);
  const output = [];
  for (let at = 0; at < bytes.length; at += chunkSize) {
    const chunk = bytes.slice(at, at + chunkSize);
    output.push(...editor.write(chunk));
    chunk.fill(0);
  }
  return { html: new TextDecoder().decode(Uint8Array.from([...output, ...editor.end()])), tags };
}

test("it finds the tags and attributes that HTMLRewriter does, wherever the chunks end", async () => {
  let found = 0;
  await fc.assert(
    fc.asyncProperty(pages, fc.integer({ min: 1, max: 40 }), async (html, chunkSize) => {
      const expected = await readByHtmlRewriter(html);
      expect(readByTagEditor(html, chunkSize, noSkips)).toEqual(expected);
      expect(readByTagEditor(html, chunkSize, skippableHtml)).toEqual(expected);
      found += expected.tags.length;
    }),
    { seed: 1, numRuns: 3000 },
  );
  expect(found).toBeGreaterThan(1000);
});

/** Every tag that is reported, and whether the page ended in text. */
function reportsOf(bytes, chunkSize, findSkips) {
  const seen = [];
  const onTag = (tag) => void seen.push(`${tag.name} ${tag.isEnd} ${tag.isInert} ${[...tag.attributes()]}`);
  const editor = new TagEditor({ onTag, onEnd: () => "in text" }, findSkips);
  for (let at = 0; at < bytes.length; at += chunkSize) editor.write(bytes.slice(at, at + chunkSize));
  return [...seen, editor.end().join()];
}

test("skipping changes nothing that is reported, among tags whose values hold markup", () => {
  const markup = [
    "<p ",
    "<p>",
    "<b>",
    "</b>",
    ">",
    ">",
    '"',
    "'",
    '="',
    "='",
    "= '",
    '=\n"',
    "=",
    "a",
    "<",
    "<?",
  ];
  const wanted = ["<meta>", "</body>", "<svg>", "</SVG>", "<strong>", "<!--", "-->", "<title>", "</title>"];
  const piece = fc.constantFrom(...markup, ...markup, ...markup, ...wanted);
  let skipped = 0;
  function findSkips(html, names) {
    const skips = skippableHtml(html, names);
    skipped += skips.length / 2;
    return skips;
  }
  fc.assert(
    fc.property(
      fc.array(piece, { maxLength: 60, size: "max" }),
      fc.integer({ min: 5, max: 300 }),
      (pieces, size) => {
        const bytes = new TextEncoder().encode(pieces.join(""));
        expect(reportsOf(bytes, size, findSkips)).toEqual(reportsOf(bytes, size, noSkips));
      },
    ),
    { seed: 2, numRuns: 5000 },
  );
  expect(skipped).toBeGreaterThan(5000);
});

test.each([
  ["ordinary tags", `<p class="a">It's <b>b</b></p>`, `<p class="a">It's <b>b</b></p>`],
  ["a value that may still be open", '<p><a title="a>b', "<p>"],
  ["a value that ends in =", '<p><a href="?a=">b</a>', "<p>"],
])("before a wanted tag, it skips what is sure: %s", (_, html, skipped) => {
  const skips = skippableHtml(new TextEncoder().encode(`${html}</BODY`), "body");
  expect([...skips]).toEqual([0, skipped.length]);
});
