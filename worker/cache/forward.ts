// A tier's fetch from the next hop, and what becomes of the answer.

import type { CacheConfig } from "../config/cache.ts";
import { codingOf } from "../http/codings.ts";
import { sameEntity } from "../http/conditionals.ts";
import { declaredLength } from "../http/length.ts";
import type { Transform } from "../transform/transform.ts";
import type { Eventual } from "../util/eventual.ts";
import { degraded } from "../util/log.ts";
import { discard, sliced, streamOf } from "../util/streams.ts";
import {
  bodyLength,
  type Entry,
  type EntryHead,
  freshenedHeaders,
  headerOf,
  headOf,
  type Renditions,
} from "./entry.ts";
import { Budget, type Recorded, record } from "./fill.ts";
import type { Lookup } from "./key.ts";
import { staleness } from "./policy/freshness.ts";
import { hasNoBody, SERVER_ERRORS } from "./policy/statuses.ts";
import { storability, type Terms } from "./policy/storability.ts";
import { type Pass, Predictor } from "./predictor.ts";
import type { PurgeSource } from "./purge/lease.ts";
import type { CacheReason, Incomplete, Unstorable } from "./reasons.ts";
import type { Answer, Decision, Forward, Resolution } from "./resolution.ts";
import { type Copy, fitsMemory, type Storage } from "./storage/storage.ts";
import type { Upstream } from "./upstream.ts";
import { varyOf } from "./variance.ts";

/** What a tier is made of. */
export interface TierParts {
  config: CacheConfig;
  storage: Storage;
  purges: PurgeSource;
  upstream: Upstream;
  /** The upper tier has none, and keeps the origin's own bytes. */
  transform?: Transform;
  clock(): number;
}

/** A fetch that a request needs, and why. */
export interface Job {
  forward: Forward;
  reason: CacheReason;
  /** A copy to revalidate, or to fall back on. */
  stale?: Copy | undefined;
  /** Ask for the whole response, whatever the client asked for. */
  whole?: boolean;
  /** Whether other requests could use the result. */
  shared?: boolean;
  pass?: Pass;
}

export interface Fetched {
  resolution: Resolution;
  /** The copy that it leaves for others, once they could find it. Never rejects. */
  copy?: Promise<Entry | undefined>;
}

const BUDGET_BYTES = 32 * 2 ** 20;

const pathOf = ({ exchange: { facts } }: Lookup) => facts.authority + facts.path;

export class Forwarder {
  readonly #parts: TierParts;
  readonly #predictor = new Predictor();
  readonly #budget = new Budget(BUDGET_BYTES);
  readonly #maxBytes: number;

  constructor(parts: TierParts) {
    this.#parts = parts;
    this.#maxBytes = parts.config.max_object_mb * 2 ** 20;
  }

  async run(lookup: Lookup, job: Job): Promise<Fetched> {
    const { stale } = job;
    const answer = await this.#parts.upstream.fetch(lookup, job.whole === true, stale?.entry.head);
    const settled = stale && (await this.#fallBackOn(stale, lookup, job, answer));
    if (settled) return settled;
    discard(stale?.entry.body);
    const terms = this.#admit(lookup, job, answer);
    if (typeof terms !== "string") return this.#store(lookup, job, answer, terms);
    const decision = this.#refuse(lookup, job, answer, terms);
    const own = this.#parts.transform?.forOne(lookup.exchange, answer) ?? answer;
    return { resolution: { decision, answer: own, whole: job.whole === true } };
  }

  passFor(lookup: Lookup): Pass | undefined {
    return this.#predictor.find(this.#parts.storage.nameOf(lookup), pathOf(lookup), this.#parts.clock());
  }

  /** Whether this is a 206 of something that would be stored if it were fetched whole. */
  isPartOfStorable(lookup: Lookup, answer: Answer): boolean {
    const { status, headers } = answer.response;
    if (status !== 206) return false;
    const total = Number(headers.get("content-range")?.split("/")[1]);
    return total <= this.#maxBytes && typeof this.#termsOf(lookup, 200, headers, answer) === "object";
  }

  /** The terms for a status and headers, by the times of the answer that brought them. */
  #termsOf(
    lookup: Lookup,
    status: number,
    headers: Headers,
    { requestTime, responseTime }: Answer,
  ): Terms | Unstorable {
    const { exchange, authorised, plan } = lookup;
    const hasCookies = () => this.#parts.upstream.header(exchange, "cookie") !== null;
    const asker = { path: exchange.facts.path, authorised, hasCookies };
    return storability(
      { status, headers, requestTime, responseTime },
      asker,
      plan.settings,
      this.#parts.config,
    );
  }

  /** Answers from the old copy, where the origin confirmed it or failed. */
  async #fallBackOn(stale: Copy, lookup: Lookup, job: Job, answer: Answer): Promise<Fetched | undefined> {
    const { status, headers, body } = answer.response;
    const { entry, tier } = stale;
    const { storage, purges, clock } = this.#parts;
    if (status !== 304 && !SERVER_ERRORS.has(status)) return undefined;
    // A purge may have landed while the origin was being asked.
    const records = await purges.refreshed(lookup.exchange);
    const verdict = records ? storage.verdict(lookup, entry, records) : "dead";
    if (status === 304) {
      const [ours, theirs] = [headerOf(entry.head, "etag"), headers.get("etag")];
      const confirmed = verdict !== "dead" && (!ours || !theirs || sameEntity(ours, theirs));
      if (confirmed) return this.#freshen(stale, lookup, job, answer);
      discard(entry.body);
      return this.run(lookup, { ...job, stale: undefined });
    }
    const { terms } = entry.head;
    const allowed = answer.failed ? terms.ifUnreachable : terms.ifError;
    if (verdict === "dead" || allowed === 0 || staleness(terms, clock(), verdict) >= allowed)
      return undefined;
    discard(body);
    const reason = answer.failed ? "origin-unreachable" : "stale-if-error";
    const decision: Decision = {
      outcome: "stale",
      reason,
      tier,
      forward: job.forward,
      forwardStatus: status,
    };
    return { resolution: { entry, decision } };
  }

  #freshen({ entry, tier }: Copy, lookup: Lookup, job: Job, update: Answer): Fetched {
    const { head: old, body, selector } = entry;
    const { status, statusText, altered, renditions } = old;
    const headers = freshenedHeaders(old, update.response.headers);
    const terms = this.#termsOf(lookup, status, headers, update);
    const vary = [...new Set([...old.vary, ...(varyOf(update.response.headers) ?? [])])].sort();
    const response = new Response(null, { status, statusText, headers });
    const answer = { ...update, response, alteration: altered && { headers: altered, compressible: false } };
    const head = typeof terms === "object" ? headOf(lookup, answer, terms, vary) : undefined;
    const { reason, forward } = job;
    const decision: Decision = { outcome: "revalidated", reason, tier, forward, forwardStatus: 304 };
    if (!head) {
      // It has become personal: this visitor gets it with the 304's headers, and no one else does.
      this.#predictPass(lookup, job, typeof terms === "string" ? terms : "too-large");
      const own = { head: { ...old, headers: [...headers] }, body, selector };
      return { resolution: { entry: own, decision: { ...decision, stored: false } } };
    }
    const freshened = { ...head, renditions };
    if (body instanceof Uint8Array) {
      const copy = this.#keep(lookup, head, { renditions, body });
      return { resolution: { entry: { head: freshened, body, selector }, decision }, copy };
    }
    const { stream, copy } = this.#fill(lookup, job, head, body, bodyLength(old), (bytes) => ({
      renditions,
      body: bytes,
    }));
    return {
      resolution: {
        entry: { head: freshened, body: sliced(stream, { start: 0, end: bodyLength(old) }), selector },
        decision,
      },
      copy,
    };
  }

  #admit(lookup: Lookup, job: Job, answer: Answer): Terms | Unstorable | Incomplete {
    const { status, headers } = answer.response;
    if (answer.failed) return "origin-error";
    if (status === 206) return "range";
    if (status === 304) return "conditional";
    const terms = this.#termsOf(lookup, status, headers, answer);
    if (typeof terms === "string") return terms;
    if (!job.whole && lookup.exchange.facts.method === "HEAD") return "head";
    const length = declaredLength(headers);
    const tooLarge = length === undefined ? job.pass?.reason === "too-large" : length > this.#maxBytes;
    return tooLarge ? "too-large" : terms;
  }

  #refuse(lookup: Lookup, job: Job, answer: Answer, reason: CacheReason): Decision {
    // These say nothing of whether the whole response could be stored.
    const inconclusive = reason === "range" || reason === "conditional" || reason === "head";
    // An error, or an answer to one client's headers, is no reason to give up a copy.
    const isMishap = answer.failed || reason === "status" || answer.response.status >= 500;
    if (!inconclusive && !(isMishap && job.stale)) this.#predictPass(lookup, job, reason);
    const outcome =
      reason === "authorization" ? "bypass" : inconclusive || answer.failed ? "miss" : "dynamic";
    return { outcome, reason, tier: "origin", forward: job.forward, forwardStatus: answer.response.status };
  }

  /** The response cannot be stored, and probably the next cannot either. */
  #predictPass(lookup: Lookup, { stale, pass }: Job, reason: CacheReason): void {
    const { storage, clock } = this.#parts;
    // A reminder is not renewed by its own use, so the store is looked at again now and then.
    if (pass?.reason !== reason)
      this.#predictor.refused(storage.nameOf(lookup), pathOf(lookup), reason, clock());
    if (stale) lookup.exchange.ctx.waitUntil(storage.drop(lookup, stale.entry));
  }

  async #store(lookup: Lookup, job: Job, original: Answer, terms: Terms): Promise<Fetched> {
    const { transform, storage } = this.#parts;
    const whole = job.whole === true;
    this.#predictor.stored(storage.nameOf(lookup), pathOf(lookup));
    const ownFields = transform?.fieldsFor(lookup, original.response) ?? [];
    const vary = [...ownFields, ...(varyOf(original.response.headers) ?? [])].sort();
    const answer = (await transform?.forAll(lookup, original)) ?? original;
    const head = answer.failed ? undefined : headOf(lookup, answer, terms, vary);
    if (!head) {
      const decision = this.#refuse(lookup, job, answer, answer.failed ? "origin-error" : "too-large");
      return { resolution: { decision, answer, whole } };
    }

    const { status, statusText, headers, body } = answer.response;
    const asItCame = (bytes: Uint8Array) => ({
      renditions: [{ coding: codingOf(headers), length: bytes.length }],
      body: bytes,
    });
    const { stream, copy } = this.#fill(
      lookup,
      job,
      head,
      body ?? streamOf(new Uint8Array()),
      body ? declaredLength(headers) : 0,
      (bytes) => transform?.renditions(lookup.plan, answer, bytes) ?? asItCame(bytes),
    );
    if (hasNoBody(status)) discard(stream);
    const init = { status, statusText, headers, encodeBody: "manual" } as const;
    const response = new Response(hasNoBody(status) ? null : stream, init);
    const decision = storedDecision(job, answer);
    return { resolution: { decision, answer: { ...answer, response }, whole, born: terms.born }, copy };
  }

  /** The client's copy of a body, which is stored once all of it has come. */
  #fill(
    lookup: Lookup,
    job: Job,
    head: EntryHead,
    source: ReadableStream<Uint8Array>,
    length: number | undefined,
    render: (body: Uint8Array) => Eventual<Renditions>,
  ) {
    const copy = Promise.withResolvers<Entry | undefined>();
    const finish = async (recorded: Recorded) => {
      // A chunked response has no other way to say how long it was.
      if (typeof recorded !== "string") lookup.exchange.report.bytes ??= recorded.length;
      try {
        if (recorded === "too-large") this.#predictPass(lookup, job, recorded);
        else if (typeof recorded !== "string")
          copy.resolve(await this.#keep(lookup, head, await render(recorded)));
      } catch (error) {
        degraded("cache", error);
      } finally {
        copy.resolve(undefined);
      }
    };
    const { stream, done } = record(
      source,
      length,
      { maxBytes: this.#maxBytes, budget: this.#budget },
      finish,
    );
    lookup.exchange.ctx.waitUntil(done);
    return { stream, copy: copy.promise };
  }

  async #keep(lookup: Lookup, head: EntryHead, { renditions, body }: Renditions): Promise<Entry> {
    const { storage, purges, clock, config } = this.#parts;
    const entry: Entry = {
      head: { ...head, renditions },
      body,
      selector: storage.selector(lookup, head.vary),
    };
    // Waiters check it for purges themselves.
    if (storage.verdict(lookup, entry, purges.known) === "dead") return entry;
    const written = storage.keep(lookup, entry, body, clock());
    lookup.exchange.ctx.waitUntil(written);
    if (!fitsMemory(entry) || config.memory_mb === 0) await written;
    return entry;
  }
}

function storedDecision({ forward, stale, reason }: Job, { upper, response }: Answer): Decision {
  const forwarded = { forward, forwardStatus: response.status, stored: true };
  if (!upper || upper.tier === "origin")
    return { ...forwarded, outcome: stale ? "expired" : "miss", reason, tier: "origin" };
  return { ...forwarded, outcome: upper.outcome, reason: upper.reason, tier: "upper" };
}
