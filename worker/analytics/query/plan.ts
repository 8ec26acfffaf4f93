// Turns a query's URL parameters into what the shards need to answer it.
import type { Retention } from "../../config/analytics.ts";
import { DATASETS, type Shape } from "../datasets.ts";
import { DAY, HOUR, INTERVALS, keptSince, MINUTE, STEP, widen } from "../time.ts";
import type { Dataset, Interval } from "../wire.ts";

/** The caller's mistake, in words that say how to fix it. */
export class QueryError extends Error {}

export interface Filter {
  /** A position among the dataset's dimensions. */
  dimension: number;
  values: string[];
  exclude: boolean;
}

export interface Selected {
  from: number;
  to: number;
  filters: Filter[];
  ignored: string[];
}

export interface Plan extends Selected {
  dataset: Dataset;
  interval: Interval;
  /** Whether each step of `interval` gets its own row. */
  byTime: boolean;
  group: number[];
  sort: string;
  limit: number;
}

const MAX_GROUP_DIMENSIONS = 3;
const MAX_FILTER_VALUES = 100;
const MAX_STEPS = 2200;
const DEFAULT_LIMIT = 50;
export const MAX_LIMIT = 1000;
const AGE_UNITS: Record<string, number> = { m: MINUTE, h: HOUR, d: DAY };
const ALL_DIMENSIONS = new Set<string>(Object.values(DATASETS).flatMap(({ dimensions }) => dimensions));

export interface Reading {
  dataset: Dataset;
  /** The parameters that this route takes besides the range and filters. */
  options: readonly string[];
  /** The range's length when `from` is not given. */
  span: number;
  now: number;
}

export function readRange(
  parameters: URLSearchParams,
  span: number,
  now: number,
): Pick<Selected, "from" | "to"> {
  const to = readTime(parameters, "to", now) ?? now + 1;
  const from = readTime(parameters, "from", now) ?? to - span;
  if (from >= to) throw new QueryError("`from` must be before `to`.");
  return { from, to };
}

export function readSelection(
  parameters: URLSearchParams,
  { dataset, options, span, now }: Reading,
): Selected {
  const { dimensions }: Shape = DATASETS[dataset];
  const selected: Selected = { ...readRange(parameters, span, now), filters: [], ignored: [] };
  for (const key of new Set(parameters.keys())) {
    if (key === "from" || key === "to" || options.includes(key)) continue;
    const name = key.replace(/!$/, "");
    if (!ALL_DIMENSIONS.has(name))
      throw notOneOf("A parameter", key, ["from", "to", ...options, ...dimensions]);
    const values = parameters.getAll(key);
    if (values.length > MAX_FILTER_VALUES)
      throw new QueryError(`\`${key}\` takes at most ${MAX_FILTER_VALUES} values.`);
    const dimension = dimensions.indexOf(name);
    if (dimension < 0) selected.ignored.push(key);
    else selected.filters.push({ dimension, values, exclude: key !== name });
  }
  return selected;
}

export function readPlan(parameters: URLSearchParams, reading: Reading, retention: Retention): Plan {
  const { dataset, now } = reading;
  const { dimensions, sums, measures }: Shape = DATASETS[dataset];
  const selected = readSelection(parameters, reading);
  const asked = readChoice(parameters, "interval", ["auto", ...INTERVALS]);
  const range = widen(selected, retention, now, asked === "auto" ? undefined : asked);
  const { to, interval } = range;
  const from = Math.min(to, Math.max(range.from, keptSince(interval, retention, now)));
  if (asked && (to - from) / STEP[interval] > MAX_STEPS) {
    throw new QueryError(
      `That is more than ${MAX_STEPS} steps. Choose a shorter range or a longer \`interval\`.`,
    );
  }

  const group = [
    ...new Set(
      parameters
        .getAll("group")
        .flatMap((names) => names.split(","))
        .filter(Boolean),
    ),
  ];
  const unknown = group.find((name) => !dimensions.includes(name));
  if (unknown !== undefined) throw notOneOf("`group`", unknown, dimensions);
  if (group.length > MAX_GROUP_DIMENSIONS)
    throw new QueryError(`\`group\` takes at most ${MAX_GROUP_DIMENSIONS} dimensions.`);

  return {
    ...selected,
    dataset,
    from,
    to,
    interval,
    byTime: asked !== undefined,
    group: group.map((name) => dimensions.indexOf(name)),
    sort: readChoice(parameters, "sort", ["count", ...sums, ...measures]) ?? "count",
    limit: readLimit(parameters),
  };
}

export function readChoice<Choice extends string>(
  parameters: URLSearchParams,
  name: string,
  choices: readonly Choice[],
): Choice | undefined {
  const value = parameters.get(name);
  if (value === null) return undefined;
  if (!choices.includes(value as Choice)) throw notOneOf(`\`${name}\``, value, choices);
  return value as Choice;
}

export function readLimit(parameters: URLSearchParams): number {
  const limit = Number(parameters.get("limit") ?? DEFAULT_LIMIT);
  if (Number.isInteger(limit) && limit >= 1 && limit <= MAX_LIMIT) return limit;
  throw new QueryError(`\`limit\` must be a whole number from 1 to ${MAX_LIMIT}.`);
}

export function notOneOf(what: string, value: string, choices: readonly string[]): QueryError {
  return new QueryError(
    `${what} cannot be ${JSON.stringify(value.slice(0, 64))}. It must be one of: ${choices.join(", ")}.`,
  );
}

export function passes(filters: readonly Filter[], labels: readonly string[]): boolean {
  return filters.every(
    ({ dimension, values, exclude }) => values.includes(labels[dimension] ?? "") !== exclude,
  );
}

function readTime(parameters: URLSearchParams, name: string, now: number): number | undefined {
  const text = parameters.get(name);
  if (text === null) return undefined;
  const [, amount, unit = ""] = /^-(\d{1,6})([mhd])$/.exec(text) ?? [];
  if (amount) return now - Number(amount) * (AGE_UNITS[unit] ?? 0);
  // Ten digits would be seconds, and as milliseconds they would silently mean 1970.
  if (/^(0|\d{12,14})$/.test(text)) return Number(text);
  const time = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text) : Number.NaN;
  if (!Number.isNaN(time)) return time;
  throw new QueryError(
    `\`${name}\` must be Unix milliseconds, an ISO date, or an age such as -90m, -24h or -30d.`,
  );
}
