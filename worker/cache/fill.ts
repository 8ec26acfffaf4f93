// Asking the next hop, and deciding what becomes of its answer.
import type { CacheConfig } from "../config/cache.ts";
import { degraded } from "../http/log.ts";
import { codingOf, type Renditions } from "./codings.ts";
import { type Copies, type Copy, fitsMemory } from "./copies.ts";
import { bodyLength, type Entry, type EntryHead } from "./entry.ts";
import type { Flight, Flights } from "./flights.ts";
import { freshenedHeaders, headerOf, headOf } from "./heads.ts";
import type { Lookup } from "./lookup.ts";
import { sameEntity } from "./policy/conditionals.ts";
import { staleness } from "./policy/freshness.ts";
import { hasNoBody, SERVER_ERRORS } from "./policy/statuses.ts";
import { type Candidate, judge, type Terms } from "./policy/storability.ts";
import { varyOf } from "./policy/vary.ts";
import type { PurgeRecords } from "./purge/records.ts";
import type { PurgeSource } from "./purge/source.ts";
import type { CacheReason, Incomplete, Refusal } from "./reasons.ts";
import { Recent } from "./recent.ts";
import type { Answer, Decision, Forward, Resolution } from "./resolution.ts";
import { Budget, type Recorded, record } from "./store/recorder.ts";
import { declaredLength, discard, streamOf } from "./streams.ts";
import type { Upstream } from "./upstream.ts";

/** Changes responses before they are stored. The upper tier has none, and keeps the origin's own bytes. */
export interface Adapter {
  /** Fields of Merlon's own that choose among the copies of this response. */
  fieldsFor(lookup: Lookup, response: Response): readonly string[];
  adapt(lookup: Lookup, answer: Answer, storable: boolean): Answer | Promise<Answer>;
  render(lookup: Lookup, answer: Answer, body: Uint8Array): Promise<Renditions>;
}

export interface FillerOptions {
  config: CacheConfig;
  copies: Copies;
  purges: PurgeSource;
  upstream: Upstream;
  adapter?: Adapter;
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
  flight?: Flight<Entry>;
  pass?: Pass;
}

/** A reminder that a response could not be stored, so that requests for it neither queue nor search. */
interface Pass {
  reason: CacheReason;
  until: number;
}

const PASS_MS = 120_000;
const MIN_BUDGET_BYTES = 32 * 2 ** 20;

export class Filler {
  readonly #options: FillerOptions;
  readonly #flights: Flights<Entry>;
  readonly #passes = new Recent<Pass>();
  readonly #limits: { maxBytes: number; budget: Budget };

  constructor(options: FillerOptions, flights: Flights<Entry>) {
    this.#options = options;
    this.#flights = flights;
    this.#limits = { maxBytes: options.config.max_object_mb * 2 ** 20, budget: new Budget(MIN_BUDGET_BYTES) };
  }

  passFor(lookup: Lookup): Pass | undefined {
    const pass = this.#passes.get(this.#options.copies.nameOf(lookup));
    return pass && this.#options.clock() < pass.until ? pass : undefined;
  }

  /** Whether this is a 206 of something that would be stored if it were fetched whole. */
  isPartOfStorable(lookup: Lookup, answer: Answer): boolean {
    const { status, headers } = answer.response;
    if (status !== 206) return false;
    const total = Number(headers.get("content-range")?.split("/")[1]);
    return (
      total <= this.#limits.maxBytes &&
      typeof this.#judge(lookup, { ...answer, status: 200, headers }) === "object"
    );
  }

  async run(lookup: Lookup, job: Job): Promise<Resolution> {
    const { stale } = job;
    try {
      const answer = await this.#options.upstream.fetch(lookup, job.whole === true, stale?.entry.head);
      const settled = stale && (await this.#fallBackOn(stale, lookup, job, answer));
      return settled ?? (await this.#accept(lookup, job, answer));
    } catch (error) {
      job.flight?.land(undefined);
      throw error;
    }
  }

  /** Answers from the old copy, where the origin confirmed it or failed. */
  async #fallBackOn(stale: Copy, lookup: Lookup, job: Job, answer: Answer): Promise<Resolution | undefined> {
    const { status, headers, body } = answer.response;
    const { entry, tier } = stale;
    const { copies, purges, clock } = this.#options;
    if (status !== 304 && !SERVER_ERRORS.has(status)) {
      discard(entry.body);
      return undefined;
    }
    // A purge may have landed while the origin was being asked.
    const records: PurgeRecords | undefined = await purges.refreshed(lookup.exchange);
    const verdict = records ? copies.verdict(entry, records) : "dead";
    if (status === 304) {
      const [ours, theirs] = [headerOf(entry.head, "etag"), headers.get("etag")];
      if (verdict !== "dead" && (!ours || !theirs || sameEntity(ours, theirs)))
        return this.#freshen(stale, lookup, job, answer);
      discard(entry.body);
      return this.run(lookup, { ...job, stale: undefined });
    }
    const { terms } = entry.head;
    const allowed = answer.failed ? terms.ifUnreachable : terms.ifError;
    if (verdict === "dead" || allowed === 0 || staleness(terms, clock(), verdict) >= allowed) {
      discard(entry.body);
      return undefined;
    }
    discard(body);
    job.flight?.land(undefined);
    const reason = answer.failed ? "origin-unreachable" : "stale-if-error";
    return {
      entry,
      decision: { outcome: "stale", reason, tier, forward: job.forward, forwardStatus: status },
    };
  }

  #freshen({ entry, tier }: Copy, lookup: Lookup, job: Job, update: Answer): Resolution {
    const { status, statusText, altered, renditions } = entry.head;
    const headers = freshenedHeaders(entry.head, update.response.headers);
    const terms = this.#judge(lookup, { ...update, status, headers });
    const decision: Decision = {
      outcome: "revalidated",
      reason: job.reason,
      tier,
      forward: job.forward,
      forwardStatus: 304,
    };
    const vary = [...new Set([...entry.head.vary, ...(varyOf(update.response.headers) ?? [])])].sort();
    const alteration = altered && { headers: altered, compressible: false };
    const answerWith = (body: BodyInit | null): Answer => ({
      ...update,
      alteration,
      response: new Response(body, { status, statusText, headers, encodeBody: "manual" }),
    });
    const head = typeof terms === "object" ? headOf(lookup, answerWith(null), terms, vary) : undefined;
    if (!head) {
      // It has become personal: this visitor gets it with the 304's headers, and no one else does.
      this.#refuse(lookup, job, typeof terms === "string" ? terms : "too-large", true);
      return {
        entry: { ...entry, head: { ...entry.head, headers: [...headers] } },
        decision: { ...decision, stored: false },
      };
    }
    const { body } = entry;
    if (body instanceof Uint8Array) {
      const freshened = this.#entryOf(lookup, head, { renditions, body });
      lookup.exchange.ctx.waitUntil(this.#keep(lookup, freshened, body, job.flight));
      return { entry: freshened, decision };
    }
    const stream = this.#record(lookup, body, bodyLength(entry.head), job.flight, head, async (bytes) => ({
      renditions,
      body: bytes,
    }));
    return { entry: { head: { ...head, renditions }, body: stream, selector: entry.selector }, decision };
  }

  async #accept(lookup: Lookup, job: Job, original: Answer): Promise<Resolution> {
    const { adapter, copies, clock } = this.#options;
    const whole = job.whole === true;
    const terms = this.#admit(lookup, job, original);
    if (typeof terms === "string") {
      const decision = this.#refused(lookup, job, original, terms);
      return { decision, answer: (await adapter?.adapt(lookup, original, false)) ?? original, whole };
    }

    this.#passes.delete(copies.nameOf(lookup));
    const flight = job.flight ?? (job.stale ? undefined : this.#flights.lead(copies.nameOf(lookup), clock()));
    const ownFields = adapter?.fieldsFor(lookup, original.response) ?? [];
    const vary = [...ownFields, ...(varyOf(original.response.headers) ?? [])].sort();
    const answer = (await adapter?.adapt(lookup, original, true)) ?? original;
    const head = answer.failed ? undefined : headOf(lookup, answer, terms, vary);
    if (!head)
      return {
        decision: this.#refused(
          lookup,
          { ...job, flight },
          answer,
          answer.failed ? "origin-error" : "too-large",
        ),
        answer,
        whole,
      };

    const { status, statusText, headers, body } = answer.response;
    const render = async (bytes: Uint8Array) =>
      (await adapter?.render(lookup, answer, bytes)) ?? {
        renditions: [{ coding: codingOf(headers), length: bytes.length }],
        body: bytes,
      };
    const length = body ? declaredLength(headers) : 0;
    const stream = this.#record(lookup, body ?? streamOf(new Uint8Array()), length, flight, head, render);
    if (hasNoBody(status)) discard(stream);
    const response = new Response(hasNoBody(status) ? null : stream, {
      status,
      statusText,
      headers,
      encodeBody: "manual",
    });
    return {
      decision: decisionOf(job, answer, job.reason, true),
      answer: { ...answer, response },
      whole,
      born: terms.born,
    };
  }

  #admit(lookup: Lookup, job: Job, answer: Answer): Terms | Refusal | Incomplete {
    const { status, headers } = answer.response;
    if (answer.failed) return "origin-error";
    if (status === 206) return "range";
    if (status === 304) return "conditional";
    const terms = this.#judge(lookup, {
      status,
      headers,
      requestTime: answer.requestTime,
      responseTime: answer.responseTime,
    });
    if (typeof terms === "string") return terms;
    if (!job.whole && lookup.exchange.facts.method === "HEAD") return "head";
    const length = declaredLength(headers);
    const tooLarge = length === undefined ? job.pass?.reason === "too-large" : length > this.#limits.maxBytes;
    return tooLarge ? "too-large" : terms;
  }

  #judge(lookup: Lookup, candidate: Candidate): Terms | Refusal {
    const { exchange, authorised, plan } = lookup;
    const hasCookies = () => this.#options.upstream.header(exchange, "cookie") !== null;
    return judge(
      candidate,
      { path: exchange.facts.path, authorised, hasCookies },
      plan.settings,
      this.#options.config,
    );
  }

  #refused(lookup: Lookup, job: Job, answer: Answer, reason: CacheReason): Decision {
    // These say nothing of whether the whole response could be stored.
    const inconclusive = reason === "range" || reason === "conditional" || reason === "head";
    const passing = answer.failed || answer.response.status >= 500;
    this.#refuse(lookup, job, reason, !inconclusive && !(passing && job.stale));
    const outcome =
      reason === "authorization" ? "bypass" : inconclusive || answer.failed ? "miss" : "dynamic";
    return { ...decisionOf(job, answer, reason, false), outcome };
  }

  #refuse(
    lookup: Lookup,
    { flight, stale, pass }: Partial<Job>,
    reason: CacheReason,
    remember: boolean,
  ): void {
    const { copies, clock } = this.#options;
    // A reminder is not renewed by its own use, so the store is looked at again now and then.
    if (remember && !pass) this.#passes.set(copies.nameOf(lookup), { reason, until: clock() + PASS_MS });
    if (remember && stale) lookup.exchange.ctx.waitUntil(copies.drop(lookup, stale.entry));
    flight?.land(undefined);
  }

  #record(
    lookup: Lookup,
    source: ReadableStream<Uint8Array>,
    length: number | undefined,
    flight: Flight<Entry> | undefined,
    head: EntryHead,
    render: (body: Uint8Array) => Promise<Renditions>,
  ): ReadableStream<Uint8Array> {
    const keep = async (recorded: Recorded) => {
      try {
        if (recorded === "too-large") this.#refuse(lookup, {}, recorded, true);
        if (typeof recorded === "string") return;
        const rendered = await render(recorded);
        await this.#keep(lookup, this.#entryOf(lookup, head, rendered), rendered.body, flight);
      } catch (error) {
        degraded("cache", error);
      } finally {
        flight?.land(undefined);
      }
    };
    const { stream, done } = record(source, length, this.#limits, keep);
    lookup.exchange.ctx.waitUntil(done);
    return stream;
  }

  #entryOf(lookup: Lookup, head: EntryHead, { renditions, body }: Renditions): Entry {
    return {
      head: { ...head, renditions },
      body,
      selector: this.#options.copies.selector(lookup, head.vary),
    };
  }

  async #keep(
    lookup: Lookup,
    entry: Entry,
    body: Uint8Array,
    flight: Flight<Entry> | undefined,
  ): Promise<void> {
    const { copies, purges, clock, config } = this.#options;
    const isDead = copies.verdict(entry, purges.known) === "dead";
    const written = isDead ? undefined : copies.keep(lookup, entry, body, clock());
    // Until a copy can be found, later requests must find the flight. Waiters check it for purges themselves.
    if (!fitsMemory(entry) || config.memory_mb === 0) await written;
    flight?.land(entry);
    await written;
  }
}

function decisionOf(
  { forward, stale }: Job,
  { upper, response }: Answer,
  reason: CacheReason,
  stored: boolean,
): Decision {
  const forwarded = { forward, forwardStatus: response.status, stored };
  if (upper && upper.tier !== "origin")
    return { ...forwarded, outcome: upper.outcome, reason: upper.reason, tier: "upper" };
  return { ...forwarded, outcome: stale ? "expired" : "miss", reason, tier: "origin" };
}
