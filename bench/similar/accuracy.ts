// How many reworded copies a `similar` list catches, and how many ordinary values it matches.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { seeded } from "../random.ts";
import type { Table } from "../report.ts";

export type HashText = (text: string) => Uint8Array | undefined;

interface Campaign {
  heldOut: boolean;
  original: string;
  copies: Record<string, string>;
}

const DISTANCES = [400, 420, 440, 460, 480, 500];
const LIST_SIZE = 1000;
const REWORDINGS = ["details", "synonyms", "reordered", "disguised"];
/** Two texts are true copies when this share of their 4-grams is common to both. No hash has a say in it. */
const TRUE_COPY = 0.5;

const rowsOf = <Row>(bytes: Buffer): Row[] =>
  String(bytes)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

export const CAMPAIGNS = rowsOf<Campaign>(
  readFileSync(join(import.meta.dirname, "../../tests/fixtures/reworded.jsonl")),
);

function distanceBetween(left: Uint8Array, right: Uint8Array): number {
  let sum = 0;
  for (let at = 0; at < left.length; at++) sum += ((left[at] as number) - (right[at] as number)) ** 2;
  return Math.sqrt(sum);
}

export function caught(hash: HashText): Table {
  const row = (label: string, kinds: string[], isWanted: (campaign: Campaign) => boolean) => {
    const distances = CAMPAIGNS.filter(isWanted).flatMap(({ original, copies }) =>
      kinds.map((kind) =>
        distanceBetween(hash(original) as Uint8Array, hash(copies[kind] as string) as Uint8Array),
      ),
    );
    return [
      label,
      distances.length,
      ...DISTANCES.map((most) => distances.filter((each) => each <= most).length),
    ];
  };
  return {
    caption: "Model-written copies that are within each distance of their original:",
    columns: ["Copies", "Of", ...DISTANCES.map(String)],
    rows: [
      row("Reworded, used to choose the default", REWORDINGS, ({ heldOut }) => !heldOut),
      row("Reworded, held out", REWORDINGS, ({ heldOut }) => heldOut),
      ...REWORDINGS.map((kind) => row(`Both halves: ${kind}`, [kind], () => true)),
      row("Written afresh, with the same meaning", ["rewritten"], () => true),
    ],
  };
}

/** The distinct ordinary values of a data folder, in a seeded order. */
export function ordinaryValues(data: string): string[] {
  const rows = ["train", "dev"].flatMap((name) =>
    rowsOf<{ text: string; label: string }>(gunzipSync(readFileSync(join(data, `waf/${name}.jsonl.gz`)))),
  );
  const { uniform } = seeded(1);
  return rows
    .filter(({ label }) => label === "benign")
    .map(({ text }) => ({ text, rank: uniform() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ text }) => text);
}

function gramsOf(text: string): Set<string> {
  const words = ` ${text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim()} `;
  return new Set(Array.from({ length: words.length - 3 }, (_, at) => words.slice(at, at + 4)));
}

/** Dice's coefficient. */
function sharedBy(left: Set<string>, right: Set<string>): number {
  return (2 * [...left].filter((gram) => right.has(gram)).length) / (left.size + right.size);
}

export function falseMatches(hash: HashText, values: string[]): Table {
  const hashed = values.map((text) => ({ text, hash: hash(text) }));
  const listed = hashed.filter((each) => each.hash).slice(0, LIST_SIZE);
  const taken = new Set(listed);
  const others = hashed.filter((each) => !taken.has(each));
  const spam = CAMPAIGNS.flatMap(({ original, copies }) => [original, ...Object.values(copies)]);

  function matchesOf(list: typeof hashed) {
    const grams = list.map(({ text }) => gramsOf(text));
    return others.flatMap(({ text, hash }) => {
      if (!hash) return [];
      const distance = list.reduce(
        (least, entry) => Math.min(least, distanceBetween(hash, entry.hash as Uint8Array)),
        Number.POSITIVE_INFINITY,
      );
      if (distance > Math.max(...DISTANCES)) return [];
      const own = gramsOf(text);
      return { text, distance, shared: Math.max(...grams.map((each) => sharedBy(own, each))) };
    });
  }
  const row = (label: string, matches: { distance: number }[]) => [
    label,
    ...DISTANCES.map((most) => {
      const { length } = matches.filter(({ distance }) => distance <= most);
      return `${length} (${((100 * length) / others.length).toFixed(3)}%)`;
    }),
  ];
  const matches = matchesOf(listed);
  const sharingUnder = (share: number) => matches.filter(({ shared }) => shared < share);
  return {
    caption: `Matches among ${others.length} ordinary values, of which ${others.filter((each) => each.hash).length} are long enough to match:`,
    columns: ["List", ...DISTANCES.map(String)],
    rows: [
      row(`${LIST_SIZE} other ordinary values`, matches),
      row(
        "The same, without true copies, which share half of their 4-grams with an entry",
        sharingUnder(TRUE_COPY),
      ),
      row("The same, without those that share a third", sharingUnder(1 / 3)),
      row(`The ${spam.length} spam messages`, matchesOf(spam.map((text) => ({ text, hash: hash(text) })))),
    ],
  };
}
