// What the beacon is given and what it sends. Browsers keep old copies of the script, so changes must be additions.
import type { TIMINGS } from "../datasets.ts";
import type { Vital } from "../wire.ts";

export interface BeaconSettings {
  sampleRate: number;
  softNavigations: boolean;
  /** The share of page loads that also load networks.js. */
  compareRate: number;
}

export type Timing = (typeof TIMINGS)[number];

/** Everything known about one view so far. */
export interface ViewReport {
  v: 1;
  /** 16 random hex digits, made for this view alone. */
  id: string;
  /** How many reports of this view came before. */
  sequence: number;
  /** Milliseconds since the first of them. */
  age: number;
  path: string;
  navigation: string;
  release?: string | undefined;
  protocol?: string | undefined;
  cache?: string | undefined;
  metrics: { [Name in Vital]?: number };
  timings?: { [Name in Timing]?: number };
  culprits?: { [Name in Vital]?: { element?: string | undefined; resource?: string | undefined } };
  errors?: { message: string; location: string }[];
}
