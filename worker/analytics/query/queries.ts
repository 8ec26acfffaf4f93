// The query API, from URL parameters to answers.
import type { AnalyticsConfig } from "../../config/analytics.ts";
import { addressHoursOf } from "../../config/clients.ts";
import { type Env, runtimeOf } from "../../runtime.ts";
import { withDeadline } from "../../util/deadline.ts";
import { KEEP_ALL, type Rates, ratesFor, SHARDS } from "../budget.ts";
import { addressesKeptSince, WINDOW } from "../clients/windows.ts";
import { CLIENT_GROUPS, CLIENT_SORTS, type ClientsAnswer } from "../clients/wire.ts";
import { DATASETS } from "../datasets.ts";
import type { RecordingConfig } from "../recording/courier.ts";
import { type ShardStub, shardAt } from "../shards.ts";
import { withoutOldAddress } from "../store/events.ts";
import { ceilTo, DAY, floorTo, HOUR, widen } from "../time.ts";
import type {
  Answer,
  Dataset,
  EndpointsAnswer,
  EventsAnswer,
  RegressionsAnswer,
  UsageAnswer,
  VitalsAnswer,
} from "../wire.ts";
import { newest } from "./find-events.ts";
import {
  MAX_LIMIT,
  notOneOf,
  type Plan,
  QueryError,
  readChoice,
  readLimit,
  readPlan,
  readRange,
  readSelection,
} from "./plan.ts";

const DEADLINE_MS = 25_000;
const CLIENT_PARAMETERS = ["from", "to", "group", "sort", "limit"];

export class Queries {
  readonly #config: AnalyticsConfig;
  readonly #env: Env;
  readonly #parameters: URLSearchParams;
  readonly #now = Date.now();
  readonly #addressesSince: number;

  constructor(config: RecordingConfig, env: Env, parameters: URLSearchParams) {
    this.#config = config.analytics;
    this.#addressesSince = addressesKeptSince(addressHoursOf(config.clients), this.#now);
    this.#env = env;
    this.#parameters = parameters;
  }

  async dataset(
    name: string,
  ): Promise<{ plan: Plan; answer: Answer; format: "json" | "csv" | "openmetrics" }> {
    if (!Object.hasOwn(DATASETS, name)) throw notOneOf("The dataset", name, Object.keys(DATASETS));
    const plan = this.#plan(name as Dataset, ["group", "interval", "sort", "limit", "format"]);
    const format = readChoice(this.#parameters, "format", ["json", "csv", "openmetrics"]) ?? "json";
    if (format === "openmetrics" && plan.byTime)
      throw new QueryError("OpenMetrics has one value for each group, so leave `interval` out.");
    return { plan, format, answer: await this.#ask(0, (shard) => shard.answer(plan)) };
  }

  async vitals(): Promise<VitalsAnswer> {
    const plan = this.#plan("vitals", []);
    const {
      total,
      groups: _groups,
      rows: _rows,
      ...scope
    } = await this.#ask(0, (shard) => shard.answer(plan));
    return { ...scope, views: total.count, metrics: total.measures };
  }

  async regressions(): Promise<RegressionsAnswer> {
    if (!this.#parameters.has("interval")) this.#parameters.set("interval", "hour");
    const plan = this.#plan("vitals", ["interval"], 7 * DAY);
    plan.group = [DATASETS.vitals.dimensions.indexOf("release")];
    return this.#ask(0, (shard) => shard.regressions(plan));
  }

  async endpoints(): Promise<EndpointsAnswer> {
    const by = readChoice(this.#parameters, "by", ["network", "country"]) ?? "network";
    const { limit, ...asked } = this.#plan("probes", ["by", "limit"]);
    const group = [by, "endpoint" as const].map((name) => DATASETS.probes.dimensions.indexOf(name));
    // Every endpoint of a place must be there to be compared, however rarely it was timed.
    const plan = { ...asked, group, limit: 10 * MAX_LIMIT };
    const {
      total: _total,
      groups: _groups,
      rows,
      ...scope
    } = (await this.#ask(0, (shard) => shard.answer(plan))) as Answer<"probes">;
    const places = Array.from(
      Map.groupBy(rows, ({ labels }) => labels[by] ?? ""),
      ([place, timed]) => {
        const endpoints = timed.toSorted((a, b) => (a.measures.ttlb.mean ?? 0) - (b.measures.ttlb.mean ?? 0));
        return { place, fastest: (endpoints.length > 1 && endpoints[0]?.labels.endpoint) || null, endpoints };
      },
    );
    const probes = ({ endpoints }: (typeof places)[number]) =>
      endpoints.reduce((sum, { count }) => sum + count, 0);
    places.sort((a, b) => probes(b) - probes(a));
    return { ...scope, places: places.slice(0, limit), more: places.length > limit };
  }

  async events(): Promise<{ answer: EventsAnswer; format: "json" | "csv" }> {
    const requestId = this.#parameters.get("request_id")?.trim().toLowerCase() ?? "";
    const kept = this.#config.retention_days.events * DAY;
    const options = ["request_id", "limit", "format"];
    const selected = readSelection(this.#parameters, {
      dataset: "firewall",
      options,
      span: requestId ? kept : DAY,
      now: this.#now,
    });
    const format = readChoice(this.#parameters, "format", ["json", "csv"]) ?? "json";
    const limit = readLimit(this.#parameters);
    const { to, ...range } = widen(selected, this.#config.retention_days, this.#now);
    const from = Math.min(to, Math.max(range.from, this.#now - kept));
    const search = { ...selected, from, to, requestId, limit: limit + 1 };
    const found = (await this.#askAll((shard) => shard.findEvents(search))).flat();
    return {
      format,
      answer: {
        from,
        to,
        events: newest(found, limit).map((event) => withoutOldAddress(event, this.#addressesSince)),
        more: found.length > limit,
        ignored: selected.ignored,
      },
    };
  }

  async clients(): Promise<ClientsAnswer> {
    const parameters = this.#parameters;
    const unknown = [...parameters.keys()].find((name) => !CLIENT_PARAMETERS.includes(name));
    if (unknown !== undefined) throw notOneOf("A parameter", unknown, CLIENT_PARAMETERS);
    const asked = readRange(parameters, HOUR, this.#now);
    const to = ceilTo(asked.to, WINDOW);
    const search = {
      group: readChoice(parameters, "group", CLIENT_GROUPS) ?? "address",
      sort: readChoice(parameters, "sort", CLIENT_SORTS) ?? "requests",
      limit: readLimit(parameters),
      from: Math.min(to, Math.max(floorTo(asked.from, WINDOW), ceilTo(this.#addressesSince, WINDOW))),
      to,
    };
    return this.#ask(0, (shard) => shard.clients(search));
  }

  async usage(): Promise<UsageAnswer> {
    const shards = await this.#askAll((shard) => shard.usage());
    const budgeted = runtimeOf(this.#env).metered;
    const sum = (read: (shard: (typeof shards)[number]) => number) =>
      shards.reduce((total, shard) => total + read(shard), 0);
    const rate = (kind: keyof Rates) =>
      sum(({ ledger }) => ratesFor(ledger, this.#config, this.#now)[kind]) / SHARDS;
    return {
      budgeted,
      requests: { used: sum(({ ledger }) => ledger.requests), budget: this.#config.daily_requests },
      rowWrites: { used: sum(({ ledger }) => ledger.rowWrites), budget: this.#config.daily_row_writes },
      sampling: budgeted
        ? { requests: rate("requests"), events: rate("events"), views: rate("views") }
        : KEEP_ALL,
      bytes: sum(({ bytes }) => bytes),
    };
  }

  #plan(dataset: Dataset, options: string[], span = DAY): Plan {
    return readPlan(
      this.#parameters,
      { dataset, options, span, now: this.#now },
      this.#config.retention_days,
    );
  }

  #ask<Result>(index: number, question: (shard: ShardStub) => Promise<Result>): Promise<Result> {
    return withDeadline(question(shardAt(this.#env, index)), DEADLINE_MS, "the analytics store");
  }

  #askAll<Result>(question: (shard: ShardStub) => Promise<Result>): Promise<Result[]> {
    return Promise.all(Array.from({ length: SHARDS }, (_, index) => this.#ask(index, question)));
  }
}
