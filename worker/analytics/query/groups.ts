import { OTHER } from "../datasets.ts";
import { entryOf, type PackedSeries, Series, type Tally } from "../store/tally.ts";
import type { Plan } from "./plan.ts";

/** Bounds a query's memory. Groups that come after this many tallies are added up as `OTHER`. */
const MAX_TALLIES = 20_000;

export interface Group {
  labels: string[];
  /** The latest step with data. */
  last: number;
  /** Its only step is at time 0, unless the plan is by time. */
  series: Series;
}

export interface PackedGroups {
  estimated: boolean;
  groups: [labels: string[], last: number, series: PackedSeries][];
}

/** A query's figures while they are being added up, within a shard and then across shards. */
export class Groups {
  estimated = false;
  readonly #plan: Plan;
  readonly #groups = new Map<string, Group>();
  #tallies = 0;

  constructor(plan: Plan) {
    this.#plan = plan;
  }

  all(): Group[] {
    return [...this.#groups.values()];
  }

  tally(labels: string[], time: number): Tally {
    const group = this.#group(labels);
    group.last = Math.max(group.last, time);
    const step = this.#plan.byTime ? time : 0;
    if (!group.series.steps.has(step)) this.#tallies++;
    return group.series.at(step);
  }

  merge({ estimated, groups }: PackedGroups): void {
    this.estimated ||= estimated;
    for (const [labels, last, series] of groups) {
      for (const [time, tally] of series) this.tally(labels, this.#plan.byTime ? time : last).merge(tally);
    }
  }

  pack(): PackedGroups {
    return {
      estimated: this.estimated,
      groups: this.all().map(({ labels, last, series }) => [labels, last, series.pack()]),
    };
  }

  #group(labels: string[]): Group {
    const known = this.#groups.get(labels.join("\0"));
    if (known) return known;
    const isFull = this.#tallies >= MAX_TALLIES;
    this.estimated ||= isFull;
    const kept = isFull ? labels.map(() => OTHER) : labels;
    return entryOf(this.#groups, kept.join("\0"), () => ({
      labels: kept,
      last: 0,
      series: new Series(this.#plan.dataset),
    }));
  }
}
