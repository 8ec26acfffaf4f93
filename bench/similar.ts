import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { seeded } from "./random.ts";
import type { BenchOptions, Section } from "./report.ts";
import { buildContenders } from "./rules/module.ts";
import { race } from "./rules/timing.ts";
import { CAMPAIGNS, caught, falseMatches, type HashText, ordinaryValues } from "./similar/accuracy.ts";

const CRATE = join(import.meta.dirname, "wasm/similar");
const HASHES = 200_000;
const HASH_BYTES = 144;
const QUERIES = 8;
/** Cloudflare's threshold for its hashes of images. */
const IMAGE_DISTANCE = 220;

/** The last query is a near copy of one of the hashes, so that there is an answer to get wrong. */
function withPlanted(hashes: Uint8Array, strangers: Uint8Array): Uint8Array {
  const start = Math.floor((hashes.length / HASH_BYTES) * 0.9) * HASH_BYTES;
  const copy = hashes.slice(start, start + HASH_BYTES).map((byte, at) => (at % 3 ? byte : byte ^ 16));
  return Buffer.concat([strangers.subarray(0, (QUERIES - 1) * HASH_BYTES), copy]);
}

/** Passages of 80 to 400 characters, cut at random from this project's manual. */
function passages(count: number): string[] {
  const pages = globSync(join(import.meta.dirname, "../docs/*.md")).sort();
  const manual = pages.map((page) => readFileSync(page, "utf8").replace(/[\s|-]+/g, " ")).join(" ");
  const { uniform } = seeded(2);
  return Array.from({ length: count }, () => {
    const start = Math.floor(uniform() * (manual.length - 400));
    return manual.slice(start, start + 80 + Math.floor(uniform() * 320));
  });
}

export async function run({ data, quick }: BenchOptions): Promise<Section> {
  const [simd, scalar] = [(await buildContenders(true, CRATE))(), (await buildContenders(false, CRATE))()];
  const hash: HashText = simd.hash;
  const hashAll = (texts: string[]) => Buffer.concat(texts.flatMap((text) => hash(text) ?? []));
  const rounds = quick ? 2 : 8;
  const repeated = (work: () => number) => (passes: number) =>
    Array.from({ length: passes }, work).at(-1) as number;

  function measure(label: string, hashes: Uint8Array, strangers: Uint8Array, distance: number) {
    const queries = withPlanted(hashes, strangers);
    const [wide, narrow] = [simd, scalar].map((wasm) => new wasm.Searches(hashes, queries, distance));
    const contenders = {
      search: repeated(() => wide.indexed()),
      plain: repeated(() => narrow.plain()),
      vectorised: repeated(() => wide.plain()),
    };
    const { search, plain, vectorised } = race(contenders, QUERIES * 1e6, rounds);
    for (const searches of [wide, narrow]) searches.free();
    const row = [label, hashes.length / HASH_BYTES, distance, search, plain, vectorised];
    return { row: [...row, plain / search, vectorised / search], times: plain / search };
  }

  const { uniform } = seeded(1);
  const randomHashes = (count: number) => new Uint8Array(count * HASH_BYTES).map(() => uniform() * 256);
  const texts = passages(HASHES * 1.01);
  const ofText = hashAll(texts);
  const spam = hashAll(CAMPAIGNS.map(({ original }) => original));
  const random = measure("Random bytes", randomHashes(HASHES), randomHashes(QUERIES), IMAGE_DISTANCE);
  const real = [HASHES, 50_000, 1000].map((count) =>
    measure("Real text", ofText.subarray(0, count * HASH_BYTES), spam, simd.defaultDistance()),
  );
  const sample = texts.slice(0, 200);
  const bytes = Buffer.byteLength(sample.join(""));
  const hashing = race(
    { hash: repeated(() => sample.filter((text) => hash(text)).length) },
    bytes,
    rounds,
  ).hash;

  return {
    title: "Near-duplicate search",
    method: `Milliseconds to find the nearest 144-byte hash within a distance, as Wasm in one process, with the answers checked
equal. One query in ${QUERIES} has a near hash. "Plain" measures every hash, and is built without SIMD128; "vectorised" is
the same code, which the compiler vectorises when it may. The real text is passages of this manual, searched for spam.
Hashing text took ${hashing.toFixed(1)} ns a byte, with the call from JavaScript.${data ? "" : " False matches need `--data`, and were not measured."}`,
    tables: [
      {
        columns: [
          "Hashes of",
          "Hashes",
          "Distance",
          "Search",
          "Plain",
          "Vectorised",
          "Against plain",
          "Against vectorised",
        ],
        rows: [random, ...real].map(({ row }) => row),
      },
      caught(hash),
      ...(data ? [falseMatches(hash, ordinaryValues(data))] : []),
    ],
    ratios: [
      { label: "Near-duplicate search of real text, against a plain scan", times: real[0]?.times ?? 0 },
    ],
  };
}
