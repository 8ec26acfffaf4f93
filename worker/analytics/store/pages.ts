// A page holds one dataset's figures for a span of time, in bounded space.
// While it has few points it is just those points. Once it overflows it is split into an exact total, an exact
// summary of each dimension, and a weighted sample for the questions that cross two dimensions.
import type { Retention } from "../../config/analytics.ts";
import { DATASETS } from "../datasets.ts";
import { type Point, PointSet } from "../points.ts";
import { floorTo, INTERVALS, keptSince, PAGE_SPAN, STEP } from "../time.ts";
import type { Dataset } from "../wire.ts";
import type { Database } from "./database.ts";
import { PageFiles } from "./page-files.ts";
import { type PointTable, packPoints, unpackPoints } from "./point-table.ts";
import { type PackedSummary, Summary } from "./summary.ts";
import { type PackedSeries, Series } from "./tally.ts";
import { thin } from "./thin.ts";

const MAX_POINTS = 1500;

export const PARTS = { whole: 0, total: 1, sample: 2, summary: (dimension: number) => 3 + dimension };

/** These only explain the vitals, and a summary of each of their dimensions would triple the store. */
const UNSUMMARISED: readonly Dataset[] = ["timings", "culprits"];

export const hasSummaries = (dataset: Dataset) => !UNSUMMARISED.includes(dataset);

/** Adds points to their minute, hour and day, each from the same exact input. */
export function rollUp(
  database: Database,
  dataset: Dataset,
  points: Point[],
  retention: Retention,
  now: number,
): void {
  for (const interval of INTERVALS) {
    const files = new PageFiles(database, interval, dataset);
    const since = keptSince(interval, retention, now);
    for (const [start, fresh] of Map.groupBy(points, ({ time }) => floorTo(time, PAGE_SPAN[interval]))) {
      if (start < since) continue;
      const copies = fresh.map(({ time, labels, count, samples, sums, values }) => ({
        time: floorTo(time, STEP[interval]),
        labels: labels.slice(),
        count,
        samples,
        sums: sums.slice(),
        values,
      }));
      addToPage(files, dataset, start, copies);
    }
  }
}

export function expirePages(database: Database, dataset: Dataset, retention: Retention, now: number): void {
  for (const interval of INTERVALS) {
    new PageFiles(database, interval, dataset).removeAllBefore(keptSince(interval, retention, now));
  }
}

function addToPage(files: PageFiles, dataset: Dataset, start: number, fresh: Point[]): void {
  const sample = files.load<PointTable>(PARTS.sample, start);
  const whole = sample ? undefined : files.load<PointTable>(PARTS.whole, start);
  const points = sample ? fresh : merged(whole ? unpackPoints(whole) : [], fresh).values();
  if (!sample && points.length <= MAX_POINTS) {
    files.save(PARTS.whole, start, packPoints(points, start, false));
    return;
  }
  if (whole) files.remove(PARTS.whole, start);

  const sampled = sample ? unpackPoints(sample) : [];
  addToTotal(files, dataset, start, points);
  for (const dimension of hasSummaries(dataset) ? DATASETS[dataset].dimensions.keys() : []) {
    const summary = new Summary(dataset, files.load<PackedSummary>(PARTS.summary(dimension), start));
    summary.add(points, dimension);
    summary.relabel(sampled, dimension);
    files.save(PARTS.summary(dimension), start, summary.pack());
  }

  // With rare labels renamed, a scan of many URLs is a handful of points.
  const all = merged(sampled, points);
  const overflows = all.size > MAX_POINTS;
  const kept = overflows ? thin(all.sorted(), MAX_POINTS) : all.values();
  files.save(PARTS.sample, start, packPoints(kept, start, overflows || sample?.thinned === true));
}

function addToTotal(files: PageFiles, dataset: Dataset, start: number, points: Point[]): void {
  const total = new Series(dataset);
  total.merge(files.load<PackedSeries>(PARTS.total, start) ?? []);
  for (const point of points) total.at(point.time).add(point);
  files.save(PARTS.total, start, total.pack());
}

function merged(...lists: Point[][]): PointSet {
  const set = new PointSet();
  for (const list of lists) for (const point of list) set.add(point);
  return set;
}
