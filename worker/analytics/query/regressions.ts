import { OTHER, THRESHOLDS, VITALS } from "../datasets.ts";
import { Series, Tally } from "../store/tally.ts";
import type { Finding, RegressionsAnswer, Vital } from "../wire.ts";
import { distributionOf, scopeOf, significant } from "./answer.ts";
import { anomalies, changePoints, mean } from "./detect.ts";
import type { Group, Groups } from "./groups.ts";
import type { Plan } from "./plan.ts";

/** The search costs the square of this. */
const MAX_POINTS = 400;
/** Smaller steps may be real, but are not worth an owner's attention. */
const LEAST_CHANGE = 0.05;
/** As a share of a vital's limit for good: differences under this cannot be felt. */
const LEAST_FELT = 0.01;
/** Points on each side of a change in which releases are compared. */
const RELEASE_WINDOW = 3;
const LEAST_RELEASE_GAIN = 0.2;

/** Takes vitals grouped by release and time. */
export function regressionsOf(groups: Groups, plan: Plan): RegressionsAnswer {
  const releases = groups.all();
  const overall = new Series("vitals");
  for (const { series } of releases) overall.merge(series.pack());
  const total = new Tally("vitals");
  for (const [, tally] of overall.pack()) total.merge(tally);
  const findings = VITALS.flatMap((metric) => findingsFor(metric, overall, releases));
  return { ...scopeOf(groups, plan, total), findings: findings.sort((a, b) => a.time - b.time) };
}

function findingsFor(metric: Vital, overall: Series, releases: Group[]): Finding[] {
  const points = Array.from(overall.steps, ([time, tally]) => ({
    time,
    ...distributionOf(tally.sketch(VITALS.indexOf(metric))),
  }))
    .filter(({ thin }) => !thin)
    .sort((a, b) => a.time - b.time)
    .slice(-MAX_POINTS);
  const times = points.map(({ time }) => time);
  const values = points.map(({ p75 }) => p75 ?? 0);
  const felt = THRESHOLDS[metric][0] * LEAST_FELT;
  const finding = (kind: Finding["kind"], index: number, before: number, after: number): Finding => ({
    metric,
    kind,
    time: times[index] ?? 0,
    before: significant(before),
    after: significant(after),
    release: releaseAt(times, index, overall, releases),
  });

  const splits = changePoints(values);
  const changes = splits
    .map((index, nth) =>
      finding(
        "change",
        index,
        mean(values.slice(splits[nth - 1] ?? 0, index)),
        mean(values.slice(index, splits[nth + 1])),
      ),
    )
    .filter(({ before, after }) => Math.abs(after - before) >= Math.max(before * LEAST_CHANGE, felt));
  // The first points of a new level stand out from the old one, but the change already says so.
  const isExplained = ({ time, before, after }: Finding) =>
    changes.some(
      (change) =>
        change.time <= time &&
        before < mean([change.before, change.after]) &&
        after < 2 * change.after - change.before,
    );
  const spikes = anomalies(values, felt).map(({ index, baseline }) =>
    finding("anomaly", index, baseline, values[index] ?? 0),
  );
  return [...changes, ...spikes.filter((spike) => !isExplained(spike))];
}

/** The release whose share of views rose most at a point. */
function releaseAt(times: number[], index: number, overall: Series, releases: Group[]): string | null {
  const views = (series: Series, steps: number[]) =>
    steps.reduce((sum, time) => sum + (series.steps.get(time)?.count ?? 0), 0);
  const share = (series: Series, steps: number[]) => views(series, steps) / views(overall, steps);
  const before = times.slice(Math.max(0, index - RELEASE_WINDOW), index);
  const after = times.slice(index, index + RELEASE_WINDOW);
  const [best] = releases
    .map(({ labels: [release = ""], series }) => ({
      release,
      gain: share(series, after) - share(series, before),
    }))
    .filter(({ release, gain }) => release !== "" && release !== OTHER && gain >= LEAST_RELEASE_GAIN)
    .sort((a, b) => b.gain - a.gain);
  return best?.release ?? null;
}
