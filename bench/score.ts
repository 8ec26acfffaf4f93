import { join } from "node:path";
import * as v from "valibot";
import { loadEngineModule } from "../cli/package.ts";
import { instantiate } from "../wasm/pkg/engine.js";
import { wafSchema } from "../worker/config/waf.ts";
import { Scorer } from "../worker/engine/scorer.ts";
import { createAttackScore } from "../worker/firewall/attack-score.ts";
import { RequestHeaders } from "../worker/http/request-headers.ts";
import { type BenchOptions, figure, type Section, type Table } from "./report.ts";
import { buildContenders } from "./rules/module.ts";
import { race } from "./rules/timing.ts";
import { BODY_SIZES, EVICTING_BODY, HARD_BODIES, PAGE_HEADERS, seeded, value, zipf } from "./score/inputs.ts";
import { ordinaryTable } from "./score/ordinary.ts";

const CRATE = join(import.meta.dirname, "wasm/score");
const SIZES = [44, 91, 1000, 9482];
const VALUES_PER_SIZE = 80;
const FREE_PLAN_MS = 10;
/** One other body empties this LRU, and each new value pays for an eviction. */
const SMALL_CACHE_BYTES = 8192;
const PASSES_A_ROUND = 4;
const WAF = v.parse(wafSchema, {});

const METHOD = `Everything runs as Wasm in one Node process. Times are the best of interleaved rounds, and answers are compared.
Values are generated prose, URLs, JSON and tokens, ${VALUES_PER_SIZE} of each size.

The **textbook** pipeline has Merlon's weights and normaliser, a regex for the letter runs, hash maps from n-grams to
columns, and a dense float tensor of counts, which it weighs as one window. **Textbook, sparse** drops that tensor and
gives Merlon's exact scores. **No SIMD** is Merlon built without SIMD128. These time the n-gram model alone; the
other tables time all three stages.

Whole requests go through the shipped module and its JavaScript, and include explaining any finding.`;

export async function run({ data, quick }: BenchOptions): Promise<Section> {
  const rounds = quick ? 3 : 9;
  const [simd, plain] = [(await buildContenders(true, CRATE))(), (await buildContenders(false, CRATE))()];
  const sizes = SIZES.map((bytes) => ({ bytes, ...timeSize(simd, plain, bytes, rounds) }));
  const { table: cacheTable, times: cacheTimes } = timeCache(simd, quick);
  const kilobyte = sizes[SIZES.indexOf(1000)];
  return {
    title: "Attack score",
    method: data
      ? METHOD
      : `${METHOD}\n\nLeft out: the recorded requests, which need \`--data\` and its \`waf/\`.`,
    tables: [
      sizeTable(sizes),
      cacheTable,
      requestTable(rounds),
      bodyTable(rounds),
      ...(data ? [await ordinaryTable(data)] : []),
    ],
    ratios: [
      {
        label: "Attack score of 1,000 bytes, against the textbook pipeline",
        times: kilobyte.dense / kilobyte.merlon,
      },
      { label: "Attack score of 1,000 bytes, against no SIMD", times: kilobyte.plain / kilobyte.merlon },
      { label: "Attack score on Zipf traffic, against no LRU", times: cacheTimes },
    ],
  };
}

function timeSize(simd, plain, bytes: number, rounds: number) {
  const random = seeded(bytes);
  const values = Array.from({ length: VALUES_PER_SIZE }, () => value(bytes, random));
  const order = Uint32Array.from(values.keys());
  const [fast, slow] = [simd, plain].map((module) => new module.Contest(values, order, 0));
  // The dense pipeline has another answer, so it is held to that one.
  const offset = fast.merlon(1) - fast.denseAnswer();
  const contenders = {
    merlon: (passes) => fast.merlon(passes),
    plain: (passes) => slow.merlon(passes),
    sparse: (passes) => fast.sparse(passes),
    dense: (passes) => fast.dense(passes) + offset,
  };
  return race(contenders, values.length, rounds);
}

function sizeTable(sizes): Table {
  const against = (other: number, merlon: number) => `${figure(other / 1000)} (${figure(other / merlon)}x)`;
  return {
    caption: "Microseconds to score one value:",
    columns: ["Bytes", "Merlon", "No SIMD", "Textbook", "Textbook, sparse"],
    rows: sizes.map(({ bytes, merlon, plain, dense, sparse }) => [
      bytes.toLocaleString("en-US"),
      merlon / 1000,
      ...[plain, dense, sparse].map((other) => against(other, merlon)),
    ]),
  };
}

function timeCache(simd, quick: boolean): { table: Table; times: number } {
  const random = seeded(1);
  const values = Array.from(
    { length: 100_000 },
    (_, index) => `${value(35 + random(161), random)}${`${index}`.padStart(5)}`,
  );
  const order = zipf(values.length, 500_000, random);
  const [off, on] = [0, WAF.cache_bytes].map((bytes) => new simd.Contest(values, order, bytes));
  const ns = race(
    { off: (passes) => off.whole(passes), on: (passes) => on.whole(passes) },
    order.length,
    quick ? 2 : 5,
  );
  const times = ns.off / ns.on;
  const table = {
    caption:
      "Zipf traffic (exponent 1, 100,000 distinct values of 40 to 200 bytes), with the LRU at its default size:",
    columns: ["LRU off, ns", "LRU on, ns", "Times faster", "Hit ratio"],
    rows: [[ns.off, ns.on, times, `${figure(100 * on.hitRatio())}%`]],
  };
  return { table, times };
}

/** A contender that scores one request as the firewall does. */
function scoring(facts, cacheBytes: number) {
  const scorer = new Scorer(instantiate(loadEngineModule()), { cacheBytes });
  const attackScore = createAttackScore(WAF);
  const none = [];
  // A request that is already in Wasm is not copied again, so two take turns.
  const requests = [facts, { ...facts }];
  let turn = 0;
  return (passes: number) => {
    for (let pass = 0; pass < passes; pass++) attackScore(scorer, requests[++turn % 2], none);
    return requests[turn % 2].score.score;
  };
}

function requestTable(rounds: number): Table {
  const path = "/shop/garden/winter-jacket-1042";
  const query = "colour=green&size=m&utm_source=newsletter";
  const rows = Object.entries(PAGE_HEADERS).map(([name, headers]) => {
    const facts = { path, rawPath: path, query, headers: new RequestHeaders(new Headers(headers)) };
    const ns = race({ off: scoring(facts, 0), on: scoring(facts, WAF.cache_bytes) }, 1, rounds);
    return [name, ns.off / 1000, ns.on / 1000];
  });
  return {
    caption: "Microseconds for a whole page view, with a path, three parameters and three cookies:",
    columns: ["Other headers", "LRU off", "Seen before"],
    rows,
  };
}

function post(type: string, text: string) {
  const headers = new RequestHeaders(new Headers({ "content-type": type }));
  const body = { prefix: new TextEncoder().encode(text), truncated: true };
  return { path: "/", rawPath: "/", query: "", headers, body };
}

function bodyTable(rounds: number): Table {
  const scorer = new Scorer(instantiate(loadEngineModule()), { cacheBytes: SMALL_CACHE_BYTES });
  const attackScore = createAttackScore(WAF);
  const evictor = post(...EVICTING_BODY);
  const bodies = HARD_BODIES.map(([name, type, text]) => ({
    name,
    sizes: BODY_SIZES.map((bytes) => ({ facts: post(type, text(bytes)), ms: Infinity, scores: new Set() })),
  }));
  for (let round = 0; round < PASSES_A_ROUND * rounds; round++)
    for (const size of bodies.flatMap(({ sizes }) => sizes)) {
      attackScore(scorer, evictor, []);
      const start = performance.now();
      attackScore(scorer, size.facts, []);
      size.ms = Math.min(size.ms, performance.now() - start);
      size.scores.add(size.facts.score.score);
    }
  const rows = bodies.map(({ name, sizes: [small, large] }) => {
    if (small.scores.size + large.scores.size > 2) throw new Error(`"${name}" got different scores`);
    return [name, small.ms, large.ms, large.ms / small.ms, `${figure((100 * large.ms) / FREE_PLAN_MS)}%`];
  });
  return {
    caption:
      "Milliseconds for the costliest bodies, with none of their values in a cache. Linear growth is 8x, and the cap on work makes it less:",
    columns: ["Body", "16 KB", "128 KB", "Growth", `Of the free plan's ${FREE_PLAN_MS} ms`],
    rows,
  };
}
