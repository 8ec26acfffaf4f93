import * as fc from "fast-check";
import { expect, test } from "vitest";
import { TagEditor } from "../../../worker/transform/html/tag-editor.ts";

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

function readByTagEditor(html, chunkSize) {
  const tags = [];
  function onTag(tag) {
    if (tag.isEnd || !WATCHED.includes(tag.name)) return undefined;
    tags.push([tag.name, tag.attributes()]);
    return { before: MARK };
  }
  const editor = new TagEditor({ onTag, onEnd: () => "" });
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
      expect(readByTagEditor(html, chunkSize)).toEqual(expected);
      found += expected.tags.length;
    }),
    { seed: 1, numRuns: 3000 },
  );
  expect(found).toBeGreaterThan(1000);
});
