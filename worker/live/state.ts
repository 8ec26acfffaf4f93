// One isolate's copy of the live changes, laid over the file. Each record touches only its own part.
import type { LogRecord } from "../cache/purge/log.ts";
import type { Mode } from "../config/overrides.ts";
import { ConfigError } from "../config/problems.ts";
import type { ListEdit, ListsVersion } from "../engine/live-lists.ts";
import { readItem } from "../lists/items.ts";
import type { Runtime } from "../policy/review.ts";
import type { Policy } from "../policy/snapshot.ts";
import { degraded } from "../util/log.ts";
import { BanTable } from "./ban-table.ts";
import { decode, type ListEntry, type LiveRecord } from "./records.ts";
import { type Compilable, compileLiveRules, describeFault, type LiveRules } from "./rules.ts";

/** What one request is judged by, from its first phase to its last. */
export interface LiveSnapshot {
  readonly mode: Mode | undefined;
  readonly lists: ListsVersion | undefined;
  readonly rules: LiveRules | undefined;
}

/** A ban's own look-up minds its expiry, so its memory can be freed at leisure. */
const BAN_SWEEP_MS = 60_000;
const RETRY_MS = 1000;
const SWITCHED_OFF = "[live] is off in the file.";

export class LiveState {
  /** Where this runs, which settles the fields that a rule may rely on. */
  runtime: Runtime = "cloudflare";
  readonly records = new Map<string, LiveRecord>();
  readonly bans = new BanTable();

  readonly #policy: Policy;
  readonly #faults = new Map<string, string>();
  readonly #compilable = new Map<string, Compilable & LiveRecord>();
  #snapshot: LiveSnapshot;
  #sweepAt = Number.POSITIVE_INFINITY;
  #edits: ListEdit[] = [];
  #rulesChanged = false;

  constructor(policy: Policy) {
    this.#policy = policy;
    this.#snapshot = { mode: undefined, lists: policy.lists?.latest, rules: undefined };
  }

  at(now: number): LiveSnapshot {
    if (now >= this.#sweepAt) this.#sweep(now);
    return this.#snapshot;
  }

  /** The records that have not expired, each with its fault if it has one. */
  current(now: number): LiveRecord[] {
    this.at(now);
    return [...this.records].flatMap(([key, record]) => {
      const fault =
        this.#faults.get(key) ?? (record.kind === "entry" ? this.#faultOfEntry(record) : undefined);
      return isOver(record, now) ? [] : fault ? { ...record, fault } : record;
    });
  }

  /** With `whole`, these are all that there is. Even then only those that differ are applied. */
  apply(changed: readonly LogRecord[], whole: boolean, now: number): void {
    if (whole) {
      const present = new Set(changed.map(([, key]) => key));
      for (const key of this.records.keys()) if (!present.has(key)) this.#set(key, undefined);
    }
    for (const stored of changed) {
      const [seq, key] = stored;
      if (this.records.get(key)?.at === seq) continue;
      const record = decode(stored);
      this.#set(key, record && !isOver(record, now) ? record : undefined);
    }
    this.#publish(now);
  }

  /** Puts a feed's items in its list, under whatever entries have been changed by hand. */
  fill(list: string, items: string, now: number): void {
    this.#edits.push({ list, filling: { items } });
    this.#publish(now);
  }

  #set(key: string, record: LiveRecord | undefined): void {
    const old = this.records.get(key);
    const subject = record ?? old;
    if (!subject) return;
    this.#faults.delete(key);
    if (record) this.records.set(key, record);
    else this.records.delete(key);
    const fault = record && this.#faultOf(record);
    if (fault) this.#faults.set(key, fault);
    if (record?.until) this.#sweepAt = Math.min(this.#sweepAt, sweepTime(record));
    const active = fault ? undefined : record;

    switch (subject.kind) {
      case "ban":
        this.bans.set(subject.address, active && subject);
        break;
      case "entry":
        if (this.#policy.lists?.has(subject.list))
          this.#edits.push({ list: subject.list, item: subject.item, listed: active && subject.listed });
        break;
      case "rule":
      case "exception":
      case "under-attack":
        if (active) this.#compilable.set(key, subject);
        else this.#compilable.delete(key);
        this.#rulesChanged = true;
    }
  }

  /** A deploy may have taken away what a record needs. It is kept, since a rollback brings that back. */
  #faultOf(record: LiveRecord): string | undefined {
    const { live, bans } = this.#policy.config;
    if (record.kind === "feed") return undefined;
    if (record.kind === "ban" && record.offence)
      return bans.auto ? undefined : "[bans.auto] is not in the file.";
    return live.enabled ? undefined : SWITCHED_OFF;
  }

  /** Such an entry matches nothing, so this is worked out only for the owner. */
  #faultOfEntry({ list, item }: ListEntry): string | undefined {
    const kind = this.#policy.lists?.has(list) ? this.#policy.config.lists.values[list]?.kind : undefined;
    if (!kind) return `The file has no list "${list}" that can change.`;
    const reading = readItem(kind, item);
    return "fault" in reading ? `The list's kind is now "${kind}": ${reading.fault}.` : undefined;
  }

  #sweep(now: number): void {
    this.#sweepAt = Number.POSITIVE_INFINITY;
    for (const [key, record] of this.records) {
      if (isOver(record, now)) this.#set(key, undefined);
      else if (record.until) this.#sweepAt = Math.min(this.#sweepAt, sweepTime(record));
    }
    this.#publish(now);
  }

  #publish(now: number): void {
    const { lists } = this.#policy;
    if (this.#edits.length > 0) lists?.change(this.#edits);
    this.#edits = [];
    const record = this.records.get("mode");
    const mode = record?.kind === "mode" && !this.#faults.has("mode") ? record.mode : undefined;
    this.#snapshot = {
      mode,
      lists: lists?.latest,
      rules: this.#rulesChanged ? this.#recompile(now) : this.#snapshot.rules,
    };
  }

  #recompile(now: number): LiveRules | undefined {
    const old = this.#snapshot.rules;
    try {
      const rules = this.#compileWhatSuits();
      old?.program.retire();
      this.#rulesChanged = false;
      return rules;
    } catch (error) {
      degraded("engine", error);
      this.#sweepAt = Math.min(this.#sweepAt, now + RETRY_MS);
      return old;
    }
  }

  /** One record that the file no longer suits must not take the others with it. */
  #compileWhatSuits(): LiveRules | undefined {
    const records = new Map([...this.#compilable].sort(([, a], [, b]) => a.at - b.at));
    for (const key of records.keys()) this.#faults.delete(key);
    while (records.size > 0) {
      try {
        return compileLiveRules(this.#policy, this.runtime, records);
      } catch (error) {
        const faults =
          error instanceof ConfigError
            ? error.problems.filter(({ path }) => records.has(String(path[0])))
            : [];
        if (faults.length === 0) throw error;
        for (const fault of faults) {
          this.#faults.set(String(fault.path[0]), describeFault(fault));
          records.delete(String(fault.path[0]));
        }
      }
    }
    return undefined;
  }
}

const isOver = ({ until }: LiveRecord, now: number) => until !== undefined && until <= now;
const sweepTime = ({ kind, until = 0 }: LiveRecord) => (kind === "ban" ? until + BAN_SWEEP_MS : until);
