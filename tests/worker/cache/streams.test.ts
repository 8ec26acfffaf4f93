import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { decoded, encoded } from "../../../worker/http/codings.ts";
import { sleep } from "../../support/wait.ts";

const TEXT = new TextEncoder().encode(
  Array.from({ length: 400_000 }, (_, n) => `${n},${(n * 7919) % 5003}\n`).join(""),
);
const isText = (bytes) => bytes.length === TEXT.length && bytes.every((byte, at) => byte === TEXT[at]);

test.each([
  ["decoding", gzipSync(TEXT), decoded, (bytes) => bytes],
  ["encoding", TEXT, encoded, gunzipSync],
])("%s takes no more of a body than its client is ready for", async (_, input, recode, toText) => {
  let taken = 0;
  const source = new ReadableStream({
    pull(controller) {
      if (taken >= input.length) return controller.close();
      controller.enqueue(input.subarray(taken, taken + 10_000));
      taken += 10_000;
    },
  });
  const pieces = [];
  for await (const piece of recode(source, "gzip")) {
    if (pieces.push(piece) !== 3) continue;
    await sleep(50);
    expect(taken).toBeLessThan(input.length / 4);
  }
  expect(isText(toText(await new Blob(pieces).bytes()))).toBe(true);
});

test.each([
  ["cut short", gzipSync(TEXT).subarray(0, 100_000)],
  ["not gzip at all", TEXT],
])("decoding a body that is %s fails", async (_, input) => {
  await expect(new Response(decoded(input, "gzip")).bytes()).rejects.toThrow();
});
