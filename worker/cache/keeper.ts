import type { Eventual } from "../util/eventual.ts";
import { degraded } from "../util/log.ts";
import type { Renditions } from "./codings.ts";
import { fitsMemory } from "./copies.ts";
import type { Entry, EntryHead } from "./entry.ts";
import type { Job, Pass, TierParts } from "./job.ts";
import type { Lookup } from "./lookup.ts";
import { Passes } from "./passes.ts";
import { judge, type Terms } from "./policy/storability.ts";
import type { CacheReason, Refusal } from "./reasons.ts";
import type { Answer } from "./resolution.ts";
import { Budget, type Recorded, record } from "./store/recorder.ts";

const BUDGET_BYTES = 32 * 2 ** 20;

/** A body on its way into the cache. */
export interface Incoming {
  head: EntryHead;
  source: ReadableStream<Uint8Array>;
  length: number | undefined;
  render(body: Uint8Array): Eventual<Renditions>;
}

const pathOf = ({ exchange: { facts } }: Lookup) => facts.authority + facts.path;

/** Stores a response or remembers why not, and tells those who were waiting for it. */
export class Keeper {
  readonly maxBytes: number;
  readonly #parts: TierParts;
  readonly #passes = new Passes();
  readonly #budget = new Budget(BUDGET_BYTES);

  constructor(parts: TierParts) {
    this.#parts = parts;
    this.maxBytes = parts.config.max_object_mb * 2 ** 20;
  }

  /** Judges a status and headers by the times of the answer that brought them. */
  judge(
    lookup: Lookup,
    status: number,
    headers: Headers,
    { requestTime, responseTime }: Answer,
  ): Terms | Refusal {
    const { exchange, authorised, plan } = lookup;
    const hasCookies = () => this.#parts.upstream.header(exchange, "cookie") !== null;
    const asker = { path: exchange.facts.path, authorised, hasCookies };
    return judge({ status, headers, requestTime, responseTime }, asker, plan.settings, this.#parts.config);
  }

  passFor(lookup: Lookup): Pass | undefined {
    return this.#passes.find(this.#parts.copies.nameOf(lookup), pathOf(lookup), this.#parts.clock());
  }

  forgetPass(lookup: Lookup): void {
    this.#passes.stored(this.#parts.copies.nameOf(lookup), pathOf(lookup));
  }

  /** The response cannot be stored, and probably the next cannot either. */
  refuse(lookup: Lookup, { flight, stale, pass }: Job, reason: CacheReason): void {
    const { copies, clock } = this.#parts;
    // A reminder is not renewed by its own use, so the store is looked at again now and then.
    if (pass?.reason !== reason) this.#passes.refused(copies.nameOf(lookup), pathOf(lookup), reason, clock());
    if (stale) lookup.exchange.ctx.waitUntil(copies.drop(lookup, stale.entry));
    flight?.land(undefined);
  }

  /** The client's copy of a body, which is stored once all of it has come. */
  record(lookup: Lookup, job: Job, { head, source, length, render }: Incoming): ReadableStream<Uint8Array> {
    const finish = async (recorded: Recorded) => {
      // A chunked response has no other way to say how long it was.
      if (typeof recorded !== "string") lookup.exchange.report.bytes ??= recorded.length;
      try {
        if (recorded === "too-large") this.refuse(lookup, job, recorded);
        else if (typeof recorded !== "string") await this.keep(lookup, job, head, await render(recorded));
      } catch (error) {
        degraded("cache", error);
      } finally {
        job.flight?.land(undefined);
      }
    };
    const { stream, done } = record(
      source,
      length,
      { maxBytes: this.maxBytes, budget: this.#budget },
      finish,
    );
    lookup.exchange.ctx.waitUntil(done);
    return stream;
  }

  async keep(
    lookup: Lookup,
    { flight }: Job,
    head: EntryHead,
    { renditions, body }: Renditions,
  ): Promise<void> {
    const { copies, purges, clock, config } = this.#parts;
    const entry: Entry = {
      head: { ...head, renditions },
      body,
      selector: copies.selector(lookup, head.vary),
    };
    const isDead = copies.verdict(lookup, entry, purges.known) === "dead";
    const written = isDead ? undefined : copies.keep(lookup, entry, body, clock());
    // Until a copy can be found, later requests must find the flight. Waiters check it for purges themselves.
    if (!fitsMemory(entry) || config.memory_mb === 0) await written;
    flight?.land(entry);
    await written;
  }
}
