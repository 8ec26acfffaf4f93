import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { PACKAGE_ROOT } from "../cli/package.ts";
import { checkoutOf } from "./commit.ts";
import type { BenchOptions, Section, Table } from "./report.ts";
import {
  type Case,
  denseNearMisses,
  easyToWalk,
  guardedNearMisses,
  largeBody,
  nearMisses,
  published,
} from "./rules/cases.ts";
import { buildContenders } from "./rules/module.ts";
import { peakMemory, timeCopy, timeStages, timeStartup } from "./rules/startup.ts";
import { type Contender, race } from "./rules/timing.ts";
import { expressionsOf, makeWorkload, type Workload } from "./rules/workload.ts";

const SIZES = [10, 100, 1000, 10_000];

type Instantiate = Awaited<ReturnType<typeof buildContenders>>;

interface Bench {
  simd: Instantiate;
  plain: Instantiate;
  rounds: number;
}

const count = (workload: Workload) => workload.rules.length.toLocaleString("en-US");

function againstPeer({ simd, rounds }: Bench, workload: Workload) {
  const wasm = simd();
  const rules = expressionsOf(workload).filter((rule) => wasm.peerParses(rule));
  const requests = JSON.stringify(workload.requests);
  const [ours, theirs] = [new wasm.Merlon(rules, requests), new wasm.Peer(rules, requests)];
  const contenders = {
    merlon: (passes: number) => ours.compiled(passes),
    peer: (passes: number) => theirs.run(passes),
  };
  // One pass of the peer over the largest ruleset takes a second or two.
  const { merlon, peer } = race(
    contenders,
    workload.requests.length,
    rules.length > 1000 ? Math.ceil(rounds / 3) : rounds,
  );
  return { label: count(workload), parsed: rules.length.toLocaleString("en-US"), merlon, peer };
}

function againstOurselves({ simd, plain, rounds }: Bench, { label, rules, requests }: Case) {
  const [wide, narrow] = [simd(), plain()].map((wasm) => new wasm.Merlon(rules, JSON.stringify(requests)));
  const contenders = {
    compiled: (passes: number) => wide.compiled(passes),
    scalar: (passes: number) => narrow.compiled(passes),
    walked: (passes: number) => wide.plain(passes),
  };
  const { compiled, scalar, walked } = race(
    contenders,
    requests.length,
    rules.length > 1000 ? Math.ceil(rounds / 3) : rounds,
  );
  return [label, compiled / 1000, walked / 1000, walked / compiled, scalar / 1000, scalar / compiled];
}

/** `match` over every request, as the code and the module in that folder do it. */
async function matcherIn(folder: string, workload: Workload): Promise<Contender> {
  const load = (path: string) => import(pathToFileURL(join(folder, path)).href);
  const [{ instantiate }, { Rules }, { toFacts }] = await Promise.all(
    ["wasm/pkg/engine.js", "worker/engine/rules.ts", "bench/rules/workload.ts"].map(load),
  );
  const wasm = instantiate(new WebAssembly.Module(readFileSync(join(folder, "wasm/pkg/engine.wasm"))));
  const rules = new Rules(wasm, { lists: {}, groups: [expressionsOf(workload)], values: [] });
  const requests = workload.requests.map(toFacts);
  return (passes) => {
    let digest = 0;
    for (let pass = 0; pass < passes; pass++) {
      digest = 0;
      for (let at = 0; at < requests.length; at++) {
        for (const rule of rules.match(0, requests[at])) digest = (Math.imul(digest ^ at, 31) + rule) | 0;
      }
    }
    return digest;
  };
}

async function againstCommit(commit: string, workloads: Workload[], { rounds }: Bench): Promise<Table> {
  const folder = checkoutOf(commit);
  const rows: Table["rows"] = [];
  for (const workload of workloads) {
    const contenders = {
      here: await matcherIn(PACKAGE_ROOT, workload),
      there: await matcherIn(folder, workload),
    };
    const { here, there } = race(contenders, workload.requests.length, rounds * 4);
    rows.push([count(workload), here / 1000, there / 1000, here / there]);
  }
  return {
    caption: `\`match\`, copying included, against commit ${commit}. Each gets the request as its own edge hands it over:
this tree with the headers already listed, which the edge does once for all its parts, and 0.1.0 with a \`Headers\`.`,
    columns: ["Rules", "This tree, µs", `${commit}, µs`, "Share of its time"],
    rows,
  };
}

function stages(workloads: Workload[], { rounds }: Bench): Table {
  return {
    caption: `Each stage, in the shipped module under Node. Copying in reads the fields from the request's facts and
writes them to Wasm; \`match\` is that and the run. Memory is the whole instance at its peak, the
module's own data and the attack model included.`,
    columns: ["Rules", "Parse, ms", "Compile, ms", "Copy in, µs", "`match`, µs", "Memory, MB"],
    rows: workloads.map((workload) => {
      const { parse, compile } = timeStages(workload, Math.min(rounds, 5));
      const { copy, match } = timeCopy(workload, rounds);
      return [count(workload), parse, compile, copy / 1000, match / 1000, peakMemory(workload)];
    }),
  };
}

function startup(workload: Workload, rounds: number): Table {
  return {
    caption:
      "The whole Worker's start-up, as `wrangler check startup` profiles it. Cloudflare allows 1,000 ms.",
    columns: ["Rules", "CPU, ms"],
    rows: [
      ["None", timeStartup([], rounds)],
      [count(workload), timeStartup(workload.rules, rounds)],
    ],
  };
}

export async function run({ data, quick, against }: BenchOptions): Promise<Section> {
  const bench = {
    simd: await buildContenders(true),
    plain: await buildContenders(false),
    rounds: quick ? 3 : 24,
  };
  const workloads = SIZES.map((size) => makeWorkload(size, quick ? 500 : 2000));
  const [ten, hundred, thousand] = workloads;
  const peers = workloads.map((workload) => againstPeer(bench, workload));
  const publishedRules = published(data, ten);
  const cases = [
    ...workloads.map((workload) => ({
      label: `${count(workload)} rules`,
      rules: expressionsOf(workload),
      requests: workload.requests,
    })),
    ...(publishedRules ? [publishedRules] : []),
    ...[10, 100, 1000].map((rules) => largeBody(workloads[3], rules)),
    ...[ten, hundred, thousand].map(nearMisses),
    ...[10, 100].map(denseNearMisses),
    guardedNearMisses(workloads[3]),
    ...easyToWalk(workloads[3]),
  ];
  return {
    title: "Rules",
    method: `The rules and ${ten.requests.length.toLocaleString("en-US")} requests come from \`bench/rules/make-workload.mjs\`.
Every engine runs as Wasm in one process, on requests already in its memory, and reports all the rules that match; the
verdicts are checked equal. Times are for one request, the best of interleaved rounds.
That many requests do not fit the processor's own caches. Waiting for memory can then be most of Merlon's time, and on a shared
machine it moves that time severalfold.

The peer is Cloudflare's \`wirefilter-engine\` 0.6.1, its latest release. It has no functions, wildcards, raw strings or
maps, so in the first table both engines run only the rules that it parses. **It is 1.2 to 1.7 times slower than the
unreleased 0.7**, which was not measured here: divide the last column by that to compare with 0.7.${
      publishedRules
        ? ""
        : "\n\nLeft out: the published rules, which need `--data` and its `rules/published.jsonl`."
    }`,
    tables: [
      {
        columns: ["Rules", "That the peer parses", "Merlon, µs", "wirefilter 0.6.1, µs", "Times faster"],
        rows: peers.map(({ label, parsed, merlon, peer }) => [
          label,
          parsed,
          merlon / 1000,
          peer / 1000,
          peer / merlon,
        ]),
      },
      {
        caption: `All the rules, against Merlon's own plain evaluator (which has the same SIMD \`contains\`) and against the
compiled ruleset built without SIMD. A ratio of 0.5 would mean twice the cost.`,
        columns: [
          "Case",
          "Compiled, µs",
          "Plain evaluator, µs",
          "Times faster",
          "No SIMD, µs",
          "Times faster",
        ],
        rows: cases.map((each) => againstOurselves(bench, each)),
      },
      stages(workloads, bench),
      await againstCommit(against, workloads, bench),
      ...(quick ? [] : [startup(thousand, 3)]),
    ],
    ratios: peers.slice(1).map(({ label, merlon, peer }) => ({
      label: `${label} rules, against wirefilter 0.6.1`,
      times: peer / merlon,
    })),
  };
}
