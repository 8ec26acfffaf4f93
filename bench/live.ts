// What a live change costs the isolate that applies it, against building again what it changes.
import { loadEngineModule } from "../cli/package.ts";
import { type Changes, Log } from "../worker/cache/purge/log.ts";
import { parseConfig } from "../worker/config/parse.ts";
import type { MerlonConfig } from "../worker/config/schema.ts";
import { Engine } from "../worker/engine/engine.ts";
import { joinItems } from "../worker/engine/rules-program.ts";
import { banStep } from "../worker/live/bans.ts";
import { POOLS } from "../worker/live/edits.ts";
import { type Draft, encode, keyOf } from "../worker/live/records.ts";
import { LiveState } from "../worker/live/state.ts";
import type { Exchange } from "../worker/pipeline/exchange.ts";
import { compilePolicy } from "../worker/policy/snapshot.ts";
import { offlineRequest } from "../worker/trace/request.ts";
import { type BenchOptions, median, type Section } from "./report.ts";

const LIST_ITEMS = 100_000;
const FILE_RULES = 2000;
const LATER = Date.now() + 86_400_000;

const many = <Each>(count: number, each: (n: number) => Each, from = 0) =>
  Array.from({ length: count }, (_, n) => each(from + n));
/** Distinct, and in no order. */
const address = (n: number) =>
  [24, 16, 8, 0].map((shift) => (Math.imul(n + 1, 2_654_435_761) >>> shift) & 255).join(".");
const hostname = (n: number) => `host-${n}.example`;
const expressionOf = (n: number) =>
  [
    `starts_with(http.request.uri.path, "/closed-${n}/") and http.request.method eq "GET"`,
    `lower(http.user_agent) contains "crawler-${n}" or http.request.uri.path eq "/closed-${n}/"`,
    `http.request.uri.path eq "/closed-${n}/" and not ip.src in {192.0.2.0/24 2001:db8::/32}`,
    `http.request.uri.path matches "^/closed-${n}/(?:[a-z]+\\.php)?$"`,
  ][n % 4] as string;
const ruleOf = (n: number) => ({ id: `rule-${n}`, expression: expressionOf(n), action: "block" as const });
const liveRule = (n: number): Draft => ({ kind: "rule", rule: ruleOf(FILE_RULES + n) });
const entry = (item: string): Draft => ({ kind: "entry", list: "bad", item, listed: true });
const ban = (n: number): Draft => ({ kind: "ban", address: address(n) + (n % 2 ? "" : "/24"), until: LATER });

/** The lesser of the clock and the CPU, since the one counts other processes and the other counts V8's own threads. */
function ms(work: () => unknown): number {
  const [cpu, start] = [process.cpuUsage(), performance.now()];
  work();
  const wall = performance.now() - start;
  const { user, system } = process.cpuUsage(cpu);
  return wall < 1 ? wall : Math.min(wall, (user + system) / 1000);
}

function check(holds: boolean, what: string): void {
  if (!holds) throw new Error(`it is not so that ${what}`);
}

/** An isolate, and its copy of the log. */
function isolate(file: MerlonConfig, module: WebAssembly.Module) {
  const config = parseConfig({ live: { enabled: true }, ...file });
  const policy = compilePolicy(config, new Engine(module, config.waf.cache_bytes));
  const [log, state] = [new Log(), new LiveState(policy)];
  const bans = banStep(config, state.bans);
  let seq = Date.now();

  return {
    policy,
    state,
    /** What the log sends after a write. */
    news(put: Draft[], removed: Draft[] = []): Changes {
      seq++;
      const records = [...put, ...removed].map((draft, at): Changes["records"][number] => [
        seq,
        keyOf(draft),
        at < put.length ? encode(draft) : null,
      ]);
      return { seq, floor: 0, records };
    },
    hear(changes: Changes, whole = false): void {
      if (log.apply(changes)) state.apply(changes.records, whole, Date.now());
    },
    isStopped(url: string, ip = "198.18.0.1"): boolean {
      const exchange = policy.open(offlineRequest({ url, ip }), null, {}, { waitUntil() {} }) as Exchange;
      exchange.live = state.at(exchange.facts.now);
      if (bans(exchange)) return true;
      policy.score?.(exchange);
      policy.matchFirewallRules(exchange);
      return exchange.checks.length > 0;
    },
  };
}

function listRow(kind: "ip" | "hostname", module: WebAssembly.Module, rounds: number) {
  const itemOf = kind === "ip" ? address : hostname;
  const items = many(LIST_ITEMS, itemOf);
  const expression = `${kind === "ip" ? "ip.src" : "http.host"} in $bad`;
  const site = isolate({ lists: { bad: { kind, items } }, rules: [{ expression, action: "block" }] }, module);
  const holds = (item: string) =>
    kind === "ip" ? site.isStopped("/", item) : site.isStopped(`https://${item}/`);
  const text = joinItems(items);
  const fromText = median(many(rounds, () => ms(() => site.state.fill("bad", text, Date.now()))));
  const rebuilt = median(many(rounds, () => ms(() => site.state.fill("bad", joinItems(items), Date.now()))));
  const adds = many(POOLS["live list entries"].records, itemOf, LIST_ITEMS).map((item) => {
    const news = site.news([entry(item)]);
    check(!holds(item), "an entry is absent before it is added");
    const taken = ms(() => site.hear(news));
    check(holds(item) && holds(itemOf(7)), "an added entry is listed beside the file's");
    return taken;
  });
  return { kind, rebuilt, fromText, add: median(adds), worst: Math.max(...adds) };
}

function ruleRows(module: WebAssembly.Module, rounds: number) {
  const rules = many(FILE_RULES, ruleOf);
  const site = isolate({ rules }, module);
  const config = parseConfig({ rules });
  const engine = new Engine(module, 0);
  const recompiled = median(many(rounds, () => ms(() => compilePolicy(config, engine))));
  const values = many(1000, (n) => `/search?q=an+ordinary+search+for+item+${n}+in+the+shop`);
  const lru = () => site.policy.engine.run(({ scorer }) => scorer.cacheStats());
  const memory = () => site.policy.engine.run(({ wasm }) => wasm.memory.buffer.byteLength);
  for (const url of values) site.isStopped(url);

  /** Adds one more rule, sends the request that first meets it, and takes it away again. */
  function toggle(n: number): number {
    const [path, added] = [`/closed-${FILE_RULES + n}/`, site.news([liveRule(n)])];
    const taken = ms(() => {
      site.hear(added);
      check(site.isStopped(path), "a live rule acts");
    });
    site.hear(site.news([], [liveRule(n)]));
    check(!site.isStopped(path) && site.isStopped("/closed-0/"), "the file's rules outlast a live one");
    return taken;
  }
  const first = median(many(rounds * 20, toggle));
  site.hear(site.news(many(POOLS["live rules"].records - 1, liveRule, 10_000)));
  many(10, toggle);
  const before = memory();
  const last = median(many(rounds * 20, toggle));
  const grown = memory() - before;

  site.hear(site.news([{ kind: "exception", exception: { fields: ["form.content"] } }]));
  const { hits, misses } = lru();
  for (const url of values) site.isStopped(url);
  const hitRatio = (lru().hits - hits) / (lru().hits - hits + lru().misses - misses);
  return { recompiled, first, last, grown, hitRatio, changes: rounds * 40 };
}

function syncRows(module: WebAssembly.Module, rounds: number) {
  const file = { lists: { bad: { kind: "ip" as const, items: [] } } };
  const typical = [...many(100, ban), ...many(100, (n) => entry(address(n)), 1e6), ...many(10, liveRule)];
  const full = [...many(4000, ban), ...many(5000, (n) => entry(address(n)), 1e6), ...many(100, liveRule)];
  const start = (drafts: Draft[]) =>
    median(
      many(rounds, () => {
        const site = isolate(file, module);
        const whole = site.news(drafts);
        const taken = ms(() => site.hear(whole, true));
        check(site.isStopped("/", address(1)), "a new isolate has the bans");
        return taken;
      }),
    );

  const site = isolate(file, module);
  const slow = site.news([ban(1)]);
  const newer = site.news([ban(3)], [ban(1)]);
  site.hear(newer, true);
  site.hear(slow, true);
  check(
    site.isStopped("/", address(3)) && !site.isStopped("/", address(1)),
    "a slow full sync changes nothing",
  );
  return { typical: start(typical), full: start(full) };
}

/** Microseconds that an ordinary request spends on arrival, bans, the score and the rules. */
function requestRows(module: WebAssembly.Module, rounds: number): number[] {
  const file = {
    lists: { bad: many(1000, address, 1e6) },
    rules: [{ expression: "ip.src in $bad", action: "block" as const }],
  };
  const sites = [
    isolate({ ...file, live: { enabled: false } }, module),
    isolate(file, module),
    isolate(file, module),
  ];
  sites[2]?.hear(sites[2].news([...many(4000, ban), ...many(100, liveRule)]));
  const times = many(rounds * 10, () =>
    sites.map((site) =>
      ms(() => many(1000, () => check(!site.isStopped("/shop?page=2"), "an ordinary request passes"))),
    ),
  );
  return sites.map((_, at) => Math.min(...times.map((round) => round[at] ?? 0)));
}

export async function run({ quick }: BenchOptions): Promise<Section> {
  const module = loadEngineModule();
  const rounds = quick ? 3 : 9;
  const lists = (["ip", "hostname"] as const).map((kind) => listRow(kind, module, rounds));
  const rules = ruleRows(module, rounds);
  const starts = syncRows(module, rounds);
  const [off = 0, idle = 0, busy = 0] = requestRows(module, rounds);
  return {
    title: "Live changes",
    method: `
The work that an isolate does for one change: it takes the record from the log, decodes it and makes a new snapshot.
This runs the Worker's own code in Node, and checks each change with a request. Times are medians. The rebuilt list is
only that list, from items already in memory; a feed arrives as one text, which is quicker to load. The rules are of
four shapes, one with a regex. The run also delivers a full sync after a newer change, and fails if that change is lost.`,
    tables: [
      {
        caption: "One entry added to a list of 100,000, up to the cap of 5,000 live entries:",
        columns: [
          "List",
          "Rebuild, ms",
          "Load as a feed, ms",
          "Add one, µs",
          "Slowest add, µs",
          "Times cheaper",
        ],
        rows: lists.map(({ kind, rebuilt, fromText, add, worst }) => [
          kind,
          rebuilt,
          fromText,
          add * 1000,
          worst * 1000,
          rebuilt / add,
        ]),
      },
      {
        caption: "Beside 2,000 rules in the file:",
        columns: ["Measure", "Result"],
        rows: [
          ["Compiling the file's rules again, ms", rules.recompiled],
          ["A first live rule and the request that meets it, ms", rules.first],
          ["The 100th live rule and the request that meets it, ms", rules.last],
          [`Growth of Wasm memory over ${rules.changes} changes to 100 rules, KB`, rules.grown / 1024],
          ["Hit ratio of the score's LRU after those changes and an exception", rules.hitRatio],
          ["A new isolate takes 100 bans, 100 entries and 10 rules, ms", starts.typical],
          ["A new isolate takes 4,000 bans, 5,000 entries and 100 rules, ms", starts.full],
        ],
      },
      {
        caption:
          "An ordinary request, from building it in Node to the end of the firewall, best of several rounds:",
        columns: ["Site", "µs"],
        rows: [
          ["Without `[live]`", off],
          ["With it, and no changes", idle],
          ["With 4,000 bans and 100 live rules", busy],
        ],
      },
    ],
  };
}
