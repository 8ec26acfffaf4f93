import { OTHER } from "../datasets.ts";
import type { Point } from "../points.ts";
import { PageFiles } from "../store/page-files.ts";
import { hasSummaries, PARTS } from "../store/pages.ts";
import { type PointTable, unpackPoints } from "../store/point-table.ts";
import type { Shard } from "../store/shard.ts";
import type { PackedSummary } from "../store/summary.ts";
import type { PackedSeries } from "../store/tally.ts";
import { floorTo, PAGE_SPAN, STEP } from "../time.ts";
import { Groups } from "./groups.ts";
import { type Plan, passes } from "./plan.ts";

/** Answers a plan from one shard, reading of each page the smallest part that can answer it. */
export function scan(shard: Shard, plan: Plan): Groups {
  const { dataset, interval, from, to, filters, group } = plan;
  const groups = new Groups(plan);
  const files = new PageFiles(shard.database, interval, dataset);
  const pages = <Content>(part: number) =>
    files.range<Content>(part, floorTo(from, PAGE_SPAN[interval]), to - 1);
  const used = [...new Set([...group, ...filters.map(({ dimension }) => dimension)])];

  function tallyFor(labels: readonly string[], time: number) {
    if (time < from || time >= to) return undefined;
    // Any value may have been among those that were too rare to keep.
    groups.estimated ||= used.some((dimension) => labels[dimension] === OTHER);
    if (!passes(filters, labels)) return undefined;
    const groupLabels = group.map((dimension) => labels[dimension] ?? "");
    return groups.tally(groupLabels, floorTo(time, STEP[interval]));
  }
  function addPoints(points: Point[]): void {
    for (const point of points) tallyFor(point.labels, point.time)?.add(point);
  }
  function addSeries(labels: readonly string[], series: PackedSeries): void {
    for (const [time, tally] of series) tallyFor(labels, time)?.merge(tally);
  }

  addPoints(shard.pending().points(dataset));
  for (const table of pages<PointTable>(PARTS.whole)) addPoints(unpackPoints(table));

  const [dimension] = used;

  if (dimension === undefined) {
    for (const series of pages<PackedSeries>(PARTS.total)) addSeries([], series);
  } else if (used.length === 1 && hasSummaries(dataset)) {
    const labels: string[] = [];
    for (const summary of pages<PackedSummary>(PARTS.summary(dimension))) {
      for (const [value, , series] of summary) {
        labels[dimension] = value;
        addSeries(labels, series);
      }
    }
  } else {
    for (const table of pages<PointTable>(PARTS.sample)) {
      groups.estimated ||= table.thinned;
      addPoints(unpackPoints(table));
    }
  }
  return groups;
}
