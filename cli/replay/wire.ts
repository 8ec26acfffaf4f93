// What `merlon replay --json` prints.
import type { Decision, Outcome } from "../../worker/trace/wire.ts";

export interface Place {
  file: string;
  /** In a JSON document, the entry's number. */
  line: number;
}

export interface Sample extends Place {
  method: string;
  url: string;
  ip?: string | undefined;
  /** What the log says that it was answered with. */
  status?: number | undefined;
  /** The attack score's finding, or how two configs differ. */
  detail?: string | undefined;
}

export interface Group {
  count: number;
  /** How many of them the log says were answered with 2xx. A block of those deserves a second look. */
  succeeded: number;
  samples: Sample[];
}

export interface Summary {
  requests: number;
  /** The first and last times in the log, as ISO dates. */
  from?: string | undefined;
  to?: string | undefined;
  /** Requests for other hosts than `--host` names. */
  otherHosts: number;
  /** Lines that no visitor made: a Worker's subrequests, and a server's own messages. */
  notVisits: number;
  unreadable: {
    count: number;
    causes: { cause: string; count: number; samples: (Place & { text: string })[] }[];
  };
  /** Where the result may differ from what would happen live. */
  notes: string[];
  /** Files that could not be read to their end. */
  errors: string[];
}

export interface RuleResults {
  outcomes: Record<Outcome, number>;
  /** Those that turn requests away come first, and then the busiest. */
  rules: (Group & { id: string; action: string })[];
  /** Requests that were refused for no rule, as for a bad Host. */
  refused: (Group & { reason: string })[];
  neverFired: string[];
}

export type Side = Pick<Decision, "outcome" | "rule">;

/** With `--against`. */
export interface ChangeResults {
  changed: number;
  changes: (Group & { what: string; before: Side; after: Side })[];
}
