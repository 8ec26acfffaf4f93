import type { Run } from "../../worker/trace/runner.ts";
import { shortened } from "../printable.ts";
import type { LoggedRequest } from "./entry.ts";
import type { Group, Place } from "./wire.ts";

/** Above the most rules that a config can have. Only pairs of rules can pass it. */
const MAX_GROUPS = 50_000;
const MAX_SAMPLE_LENGTH = 300;

/** One request of the log, and what a config made of it. */
export interface Replayed {
  place: Place;
  request: LoggedRequest;
  run: Run;
}

/** A copy, since a slice would keep the whole chunk that it was read in. */
export const kept = (text: string) => Buffer.from(shortened(text, MAX_SAMPLE_LENGTH)).toString();

/** Counts requests by a label, and keeps the first few that differ. */
export class Groups<Label extends object> {
  readonly #groups = new Map<string, Label & Group>();
  readonly #maxSamples: number;

  constructor(maxSamples: number) {
    this.#maxSamples = maxSamples;
  }

  add(label: Label, { place, request, run }: Replayed, detail?: string): void {
    const key = JSON.stringify(label);
    const group = this.#groups.get(key) ?? { ...label, count: 0, succeeded: 0, samples: [] };
    if (this.#groups.size < MAX_GROUPS) this.#groups.set(key, group);
    const status = request.response?.status || undefined;
    group.count++;
    if (status && status >= 200 && status < 300) group.succeeded++;

    if (group.samples.length >= this.#maxSamples) return;
    const [url, ip] = [kept(request.url), run.exchange?.facts.clientIp];
    if (group.samples.some((sample) => sample.url === url && sample.ip === ip)) return;
    group.samples.push({
      ...place,
      method: kept(request.method),
      url,
      ip,
      status,
      detail: detail && kept(detail),
    });
  }

  largestFirst(): (Label & Group)[] {
    return [...this.#groups.values()].sort((a, b) => b.count - a.count);
  }
}
