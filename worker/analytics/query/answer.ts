import { DATASETS, type Shape } from "../datasets.ts";
import type { Sketch } from "../store/sketch.ts";
import { Tally } from "../store/tally.ts";
import type { Answer, Distribution, Figures, Row, Scope } from "../wire.ts";
import type { Groups } from "./groups.ts";
import type { Plan } from "./plan.ts";

const THIN_BELOW = 20;
/** The second is the value just past the middle, which differs from the first only where the count is even. */
const SHARES = [0.5, 0.5 + 1e-9, 0.75, 0.95, 0.99];

export function answerOf(groups: Groups, plan: Plan): Answer {
  const shape: Shape = DATASETS[plan.dataset];
  const total = new Tally(plan.dataset);
  const ranked = groups.all().map((group) => {
    const overall = new Tally(plan.dataset);
    for (const [, tally] of group.series.pack()) {
      overall.merge(tally);
      total.merge(tally);
    }
    return { ...group, size: sizeOf(overall, shape, plan.sort), name: group.labels.join("\0") };
  });
  ranked.sort((a, b) => b.size - a.size || (a.name < b.name ? -1 : 1));

  const rows = ranked.slice(0, plan.limit).flatMap(({ labels, last, series }) =>
    [...series.steps]
      .sort(([a], [b]) => a - b)
      .map(
        ([time, tally]): Row => ({
          labels: Object.fromEntries(
            plan.group.map((dimension, index) => [shape.dimensions[dimension], labels[index]]),
          ),
          time: plan.byTime ? time : last,
          ...figuresOf(tally, shape),
        }),
      ),
  );
  return { ...scopeOf(groups, plan, total), total: figuresOf(total, shape), groups: ranked.length, rows };
}

export function scopeOf(groups: Groups, { from, to, interval, ignored }: Plan, total: Tally): Scope {
  return { from, to, interval, estimated: groups.estimated || total.count !== total.samples, ignored };
}

function sizeOf(tally: Tally, { sums, measures }: Shape, sort: string): number {
  if (sums.includes(sort)) return tally.sums[sums.indexOf(sort)] ?? 0;
  if (measures.includes(sort)) return distributionOf(tally.sketch(measures.indexOf(sort))).p75 ?? -1;
  return tally.count;
}

function figuresOf(tally: Tally, { sums, measures }: Shape): Figures {
  return {
    count: Math.round(tally.count),
    samples: tally.samples,
    sums: Object.fromEntries(sums.map((name, index) => [name, Math.round(tally.sums[index] ?? 0)])),
    measures: Object.fromEntries(measures.map((name, index) => [name, distributionOf(tally.sketch(index))])),
  } as Figures;
}

export function distributionOf(sketch: Sketch): Distribution {
  const isEmpty = sketch.samples === 0;
  const [below = 0, above = 0, ...upper] = isEmpty ? [] : sketch.quantiles(SHARES);
  const [p75 = null, p95 = null, p99 = null] = upper.map(significant);
  // A vital's percentile is a value that some view had, so that it agrees with the counted ratings.
  const p50 = isEmpty ? null : significant(sketch.limits ? below : (below + above) / 2);
  const count = Math.round(sketch.count);
  // Rounding the running totals keeps the three ratings adding up to the count.
  const good = Math.round(sketch.good);
  const notPoor = Math.max(good, Math.min(count, Math.round(sketch.count - sketch.poor)));
  return {
    count,
    samples: sketch.samples,
    thin: sketch.samples < THIN_BELOW,
    mean: isEmpty ? null : significant(sketch.sum / sketch.count),
    p50,
    p75,
    p95,
    p99,
    ...(sketch.limits && { good, needsImprovement: notPoor - good, poor: count - notPoor }),
  };
}

export const significant = (value: number) => Number(value.toPrecision(5));
