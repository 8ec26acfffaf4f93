// What `merlon tune --json` prints, and the answer of GET /_merlon/api/tune. Times are Unix milliseconds.
// The route takes `from` and `to` (default: the last 7 days), `host`, `path` (a prefix) and `trust=true`.
// A request that it cannot take gets 400 or 503 with `{ error }`.

/** One flagged request. Strangers wrote its text. */
export interface Sample {
  time?: number | undefined;
  method: string;
  host: string;
  path: string;
  /** A field such as `form.content`, or a managed rule's id. */
  target: string;
  reason: string;
  /** Absent for credentials, for managed rules, and in Merlon's log lines. */
  excerpt?: { before: string; match: string; after: string } | undefined;
  /** The origin's. Absent if it never saw the request, or the source does not say. */
  status?: number | undefined;
}

/** Where a set of flagged requests went. */
export interface Scope {
  /** Empty if the log does not say. */
  host: string;
  methods: string[];
  /** For people to read, with each wildcard in braces: `/issues/{number}/comments`. */
  paths: string[];
  /** Field patterns, or the ids of managed rules. */
  targets: string[];
  requests: number;
  /** By address where the source has one, and otherwise by network and user agent. */
  clients: number;
  samples: Sample[];
}

interface Proposed extends Scope {
  /** What it would let through, in a sentence. */
  effect: string;
  /** Requests that were not taken as evidence, such as a scanner's, and that it would let through too. */
  alsoPasses: { requests: number; samples: Sample[] };
  cautions: string[];
  /** To paste at the end of merlon.toml. */
  toml: string;
}

/** To apply one live, send its `body` to `POST /_merlon/api/ROUTE`. */
export type Proposal = Proposed &
  (
    | { route: "exceptions"; body: { description: string; expression: string; fields: string[] } }
    | {
        route: "rules";
        body: {
          description: string;
          expression: string;
          action: "skip";
          action_parameters: { rules: { managed: string[] } };
        };
      }
  );

export type HoldCause = "scanner" | "probe" | "refused" | "cut" | "bare" | "few" | "few-clients";

/** Flagged requests from which nothing is proposed. */
export interface HeldBack {
  cause: HoldCause;
  /** The cause, in a sentence. */
  explanation: string;
  /** Whether `trust` would turn them into proposals. */
  trustable: boolean;
  requests: number;
  /** The 20 largest groups. */
  groups: Scope[];
  /** How many groups are left out. */
  moreGroups: number;
}

export interface TuneAnswer {
  /** Requests that the attack score or a managed rule stopped, or would have. */
  flagged: number;
  /** Of those, how many an exception or a `skip` rule already lets through. */
  covered: number;
  /** Those that cover the most requests first. */
  proposals: Proposal[];
  heldBack: HeldBack[];
  /** What was left out, and why. */
  notes: string[];
}
