import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { seeded } from "../../../bench/random.ts";
import { CAMPAIGNS } from "../../../bench/similar/accuracy.ts";
import { loadEngineModule } from "../../../cli/package.ts";
import { loadEngine } from "../../../worker/exports/engine.ts";
import { examplesIn } from "../../support/docs.ts";

const engine = await loadEngine(loadEngineModule());
const TEXT = "Claim your free prize today, and don't miss the café's special offer";

describe("the hash", () => {
  test("never changes, since owners store it", () => {
    const texts = CAMPAIGNS.flatMap(({ original, copies }) => [original, ...Object.values(copies)]);
    const digest = createHash("sha256")
      .update(Buffer.concat(texts.map(engine.hash)))
      .digest("hex");
    expect(digest).toBe("6e748176bac04c124d2393f5dfd2896c36794fa76123b2580df28cc8664c07ee");
  });

  test.each([
    ["case and spacing", `  ${TEXT.toUpperCase().replaceAll(" ", "\r\n")}!!!`],
    ["a form's encoding", new URLSearchParams({ "": TEXT }).toString()],
    ["encoding twice", encodeURIComponent(encodeURIComponent(TEXT))],
    ["combining accents and curly quotes", TEXT.normalize("NFD").replaceAll("'", "’")],
    ["digits for letters", TEXT.replaceAll("o", "0").replaceAll("l", "1")],
    ["Cyrillic for Latin", TEXT.replaceAll("a", "а").replaceAll("p", "р")],
    ["invisible and repeated characters", TEXT.replace("free", "f\u200breeee")],
    ["other alphabets", TEXT.replace("free", "𝐟𝐫𝐞𝐞").replace("prize", "ｐｒｉｚｅ")],
  ])("is the same whatever the %s", (_, text) => {
    expect(engine.hash(TEXT)).toHaveLength(144);
    expect(engine.hash(text)).toEqual(engine.hash(TEXT));
  });

  test.each([
    "",
    "thanks, see you soon",
    "ha ".repeat(500),
    "!?".repeat(500),
    "%".repeat(99),
    "\ud800".repeat(99),
  ])("is undefined for a text that says too little: %#", (text) => expect(engine.hash(text)).toBeUndefined());

  test("reads only the start of a long text", () => {
    const long = CAMPAIGNS.map(({ original }) => original).join(" ");
    expect(engine.hash(long + TEXT.repeat(9999))).toEqual(engine.hash(long));
  });

  test("finds nine in ten of the held-out copies, and takes none for another campaign's", () => {
    const index = engine.hashIndex();
    for (const { original } of CAMPAIGNS) index.add(engine.hash(original));
    const found = CAMPAIGNS.flatMap(({ heldOut, copies: { rewritten, ...copies } }, own) =>
      Object.values(copies).map((copy) => ({ heldOut, own, index: index.nearest(engine.hash(copy))?.index })),
    );
    expect(found.filter(({ own, index = own }) => index !== own)).toEqual([]);
    expect(found.filter(({ heldOut, own, index }) => heldOut && index === own).length).toBeGreaterThanOrEqual(
      36,
    );
  });
});

describe("an index of one's own hashes", () => {
  test("gives the exact nearest, up to and at the distance", () => {
    const { uniform } = seeded(3);
    const random = () => new Uint8Array(144).map(() => uniform() * 256);
    const hashes = Array.from({ length: 5000 }, random);
    const index = engine.hashIndex().add(Buffer.concat(hashes));
    expect(index.size).toBe(5000);
    for (const query of [random(), random(), hashes[4999].map((byte) => byte ^ 5)]) {
      const distances = hashes.map((hash) =>
        Math.sqrt(hash.reduce((sum, byte, at) => sum + (byte - query[at]) ** 2, 0)),
      );
      const distance = Math.min(...distances);
      const expected = { index: distances.indexOf(distance), distance };
      expect(index.nearest(query, Number.POSITIVE_INFINITY)).toEqual(expected);
      expect(index.nearest(query, distance)).toEqual(expected);
      expect(index.nearest(query, distance - 0.001)).toBeUndefined();
    }
  });

  test("refuses what is no hash or no distance", () => {
    const index = engine.hashIndex();
    expect(() => index.add(new Uint8Array(145))).toThrow("multiple of 144");
    expect(() => index.nearest(undefined)).toThrow("144 bytes");
    for (const within of [-1, Number.NaN])
      expect(() => index.nearest(new Uint8Array(144), within)).toThrow(RangeError);
    expect(index.size).toBe(0);
  });
});

test("a ruleset takes similar lists, within their caps", () => {
  const compile = (list) =>
    engine.compile(["http.user_agent in $spam"], { spam: { kind: "similar", ...list } });
  const near = { "http.user_agent": `${TEXT} now` };
  expect(compile({ items: [TEXT] }).match(near)).toEqual([0]);
  expect(compile({ items: [TEXT], distance: 10 }).match(near)).toEqual([]);
  expect(() => compile({ items: [TEXT], distance: -1 })).toThrow("from 0 to 3060");
  expect(() => compile({ items: ["ab".repeat(100)] })).toThrow("a hash has 288 hex digits, and this has 200");
  expect(() => compile({ items: Array(50_001).fill("a") })).toThrow("50000 items at most");
});

test("the example in the docs finds its copy", async () => {
  const [{ code }] = examplesIn("docs/similar.md", "js");
  const printed = [];
  const run = new (async () => {}).constructor("loadEngine", "console", code.replace(/^import .*/, ""));
  await run(() => engine, { log: (value) => printed.push(value) });
  expect(printed).toEqual([0]);
});
