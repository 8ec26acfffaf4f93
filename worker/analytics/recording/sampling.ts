// Decides what of a batch is sent. Whatever is kept with probability p counts 1 / p times, so totals stay unbiased.
import type { Batch, View } from "../batch.ts";
import { type Rates, SHARDS } from "../budget.ts";
import { type Point, reweigh } from "../points.ts";
import type { Dataset } from "../wire.ts";

/** The datasets that make a batch worth a flush, and the rate for each of their points. The others ride along. */
const RATE_FOR: Partial<Record<string, keyof Rates>> = {
  requests: "requests",
  rejections: "requests",
  probes: "requests",
  components: "requests",
  firewall: "events",
  failed_logins: "events",
  degradations: "events",
  speedtests: "views",
} satisfies Partial<Record<Dataset, keyof Rates>>;

/** Rates move between a view's reports, and a kept view should not lose its final values to that. */
const FOLLOW_UP_MARGIN = 4;

// An id is 16 random hex digits, so every isolate makes the same choices for a view.
const shardOf = ({ id }: View) => Number.parseInt(id.slice(0, 2), 16) % SHARDS;
const lotOf = ({ id }: View) => Number.parseInt(id.slice(2, 10), 16) / 2 ** 32;

/** Each view goes to its own shard. The rest joins one of them, or picks a shard at random. */
export function splitByShard(batch: Batch): Map<number, Batch> {
  const parts = new Map<number, Batch>();
  for (const [shard, views] of Map.groupBy(batch.views, shardOf))
    parts.set(shard, { points: {}, events: [], views });
  const [shard = Math.floor(Math.random() * SHARDS)] = parts.keys();
  return parts.set(shard, { ...batch, views: parts.get(shard)?.views ?? [] });
}

/** Undefined if nothing is to be sent. A flush costs the same whatever it holds, so a fuller batch has a better chance. */
export function sample(batch: Batch, rates: Rates): Batch | undefined {
  const views = batch.views.flatMap((view) => sampleView(view, rates.views) ?? []);
  if (views.length > 0) return { ...batch, views };

  const chance = Math.min(1, worthOf(batch, rates));
  if (Math.random() >= chance) return undefined;
  const weighted = (points: Point[]) => points.map((point) => reweigh(point, chance));
  const points = Object.fromEntries(
    Object.entries(batch.points).map(([dataset, all]) => [dataset, weighted(all)]),
  );
  return { points, views, events: batch.events };
}

function sampleView(view: View, rate: number): View | undefined {
  if (rate >= 1) return view;
  if (view.sequence === 0) return lotOf(view) < rate ? { ...view, weight: view.weight / rate } : undefined;
  return lotOf(view) < rate * FOLLOW_UP_MARGIN ? { ...view, weight: 0 } : undefined;
}

function worthOf({ points }: Batch, rates: Rates): number {
  let worth = 0;
  for (const [dataset, all] of Object.entries(points)) {
    const rate = RATE_FOR[dataset];
    if (rate) for (const { samples } of all) worth += samples * rates[rate];
  }
  return worth;
}
