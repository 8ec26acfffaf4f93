// What `merlon serve` and its Workers tell each other.
import type { Env } from "../runtime.ts";

export interface ServeSettings {
  /** Marks the lines of standard output that belong in the access log. Absent when there is none. */
  accessMark?: string | undefined;
  metrics?: boolean | undefined;
  /** Whether to hold requests until the process that this one replaces has handed over. */
  waits?: boolean;
  hasTls?: boolean;
  ports?: { https: number; redirect: number } | undefined;
}

export interface ServeEnv extends Env {
  MERLON_SERVE?: ServeSettings;
  /** Guards the private sockets, which any user of the machine could connect to. */
  MERLON_CONTROL_TOKEN?: string | null;
}

/** By metric, and then by labels: a counter's value, or a histogram's buckets and sum. */
export type Counts = Record<string, Record<string, number[]>>;

/** What only the supervising process knows. */
export interface SupervisorFigures {
  reloads: { ok: number; failed: number };
  lastReloadOk: boolean;
  restarts: { edge: number; objects: number };
  droppedLines: { stdout: number; stderr: number; access?: number | undefined };
  cacheBytes: number;
  /** Unix seconds. */
  certificateExpiry: number | undefined;
}

export interface Update {
  /** Lets the held requests go. */
  open?: true;
  /** What an earlier process counted. */
  counts?: Counts | undefined;
  supervisor?: SupervisorFigures;
}

/** The upper tier fetches from origins, so it lives with the config that names them. */
export const EDGE_OBJECTS: readonly string[] = ["UPPER_TIER", "TOPOLOGY"];

export const geoipBinding = (index: number) => `MERLON_GEOIP_${index}`;
