// The live API's requests and answers, under /_merlon/api/. Times are Unix milliseconds. A failure is `{ error }`.

export type LiveMode = "enforce" | "observe" | "bypass";

/** Every change takes these. Without `seconds` it lasts until it is undone. */
export interface Terms {
  seconds?: number | undefined;
  reason?: string | undefined;
}

export interface Stamp {
  /** `DELETE changes/ID` undoes it. */
  id: string;
  at: number;
  until?: number | undefined;
  reason?: string | undefined;
  /** Why it does nothing, when the file that is now deployed no longer suits it. */
  fault?: string | undefined;
}

export interface Ban extends Stamp {
  kind: "ban";
  /** An address, or a range in CIDR form. */
  address: string;
  until: number;
  /** For an automatic ban: 1 the first time, 2 the second, and so on. */
  offence?: number | undefined;
}

export interface ListChange extends Stamp {
  kind: "list";
  list: string;
  add: string[];
  remove: string[];
}

export interface RuleChange extends Stamp {
  kind: "rule";
  /** As it was sent, with an id. */
  rule: { id: string; expression: string; action: string; [key: string]: unknown };
}

export interface ExceptionChange extends Stamp {
  kind: "exception";
  exception: { expression?: string | undefined; fields: string[]; description?: string | undefined };
}

export interface ModeChange extends Stamp {
  kind: "mode";
  mode: LiveMode;
}

export interface UnderAttack extends Stamp {
  kind: "under-attack";
  until: number;
}

/** A client that was freed from a rate limit, and so has a new counter. */
export interface Pardon extends Stamp {
  kind: "pardon";
  key: string;
  rule: string;
  address?: string | undefined;
}

export type Change = Ban | ListChange | RuleChange | ExceptionChange | ModeChange | UnderAttack | Pardon;

/** GET changes */
export interface ChangesAnswer {
  /** Whether `[live]` is on. While it is off, stored changes do nothing and no new one is taken. */
  enabled: boolean;
  /** Newest first. Automatic bans are only in `GET bans`. */
  changes: Change[];
}

/**
 * The answer to each of these:
 *
 * | Route               | Body, beside the `Terms`                          |
 * | ------------------- | ------------------------------------------------- |
 * | `POST bans`         | `{ address }`; `seconds` is required              |
 * | `POST lists/NAME`   | `{ add?, remove? }`                               |
 * | `POST rules`        | A firewall rule, as in `[[rules]]`                |
 * | `POST exceptions`   | `{ expression?, fields }`                         |
 * | `PUT mode`          | `{ mode }`                                        |
 * | `PUT under-attack`  | Nothing more; `seconds` is required               |
 */
export interface ChangeAnswer<Made extends Change = Change> {
  /** Absent when a list was already as asked. */
  change?: Made | undefined;
  /** Where it may not do what it seems to. */
  warnings: string[];
}

/** The answer to DELETE of `changes/ID`, `bans?address=`, `rules/ID`, `mode` or `under-attack`. */
export interface UndoAnswer {
  undone: Change[];
  warnings: string[];
}

/** GET bans. With `?address=`, only those that cover it. */
export interface BansAnswer {
  /** Newest first. */
  bans: Ban[];
}

export interface Limited {
  /** Names the counter. */
  key: string;
  rule: string;
  /** Of the request that was refused. A counter that is not kept by address may hold others back too. */
  address?: string | undefined;
  until: number;
}

/** GET limited. `DELETE limited?address=` or `?key=` frees them, and answers `{ freed }`. */
export interface LimitedAnswer {
  limited: Limited[];
}

export interface FreedAnswer {
  freed: Limited[];
}

export interface FeedStatus {
  list: string;
  /** Without its query, which may hold a key. */
  url: string;
  /** Of the copy in use. Absent until one has loaded. */
  items?: number | undefined;
  changedAt?: number | undefined;
  /** Absent until the first try. */
  checkedAt?: number | undefined;
  /** Why the last try was not used. */
  error?: string | undefined;
  /** The first of the tries that have failed in a row. */
  failingSince?: number | undefined;
}

/** GET feeds. `POST feeds/NAME` fetches one now and answers its status; `{ "accept": true }` takes a very different copy. */
export interface FeedsAnswer {
  feeds: FeedStatus[];
}
