import { codingOf } from "../http/codings.ts";
import { declaredLength } from "../http/length.ts";
import { asItCame } from "./codings.ts";
import type { Copy } from "./copies.ts";
import { bodyLength, type Entry } from "./entry.ts";
import type { Flights } from "./flights.ts";
import { freshenedHeaders, headerOf, headOf } from "./heads.ts";
import type { Job, TierParts } from "./job.ts";
import type { Keeper } from "./keeper.ts";
import type { Lookup } from "./lookup.ts";
import { sameEntity } from "./policy/conditionals.ts";
import { staleness } from "./policy/freshness.ts";
import { hasNoBody, SERVER_ERRORS } from "./policy/statuses.ts";
import type { Terms } from "./policy/storability.ts";
import { varyOf } from "./policy/vary.ts";
import type { CacheReason, Incomplete, Refusal } from "./reasons.ts";
import type { Answer, Decision, Resolution } from "./resolution.ts";
import { discard, streamOf } from "./streams.ts";

/** Asks the next hop, and decides what becomes of its answer. */
export class Filler {
  readonly #parts: TierParts;
  readonly #keeper: Keeper;
  readonly #flights: Flights<Entry>;

  constructor(parts: TierParts, keeper: Keeper, flights: Flights<Entry>) {
    this.#parts = parts;
    this.#keeper = keeper;
    this.#flights = flights;
  }

  async run(lookup: Lookup, job: Job): Promise<Resolution> {
    const { stale } = job;
    try {
      const answer = await this.#parts.upstream.fetch(lookup, job.whole === true, stale?.entry.head);
      const settled = stale && (await this.#fallBackOn(stale, lookup, job, answer));
      if (settled) return settled;
      discard(stale?.entry.body);
      const terms = this.#admit(lookup, job, answer);
      if (typeof terms !== "string") return await this.#store(lookup, job, answer, terms);
      const decision = this.#refuse(lookup, job, answer, terms);
      const adapted = this.#parts.adapter?.adapt(lookup, answer, false) ?? answer;
      return {
        decision,
        answer: adapted instanceof Promise ? await adapted : adapted,
        whole: job.whole === true,
      };
    } catch (error) {
      job.flight?.land(undefined);
      throw error;
    }
  }

  /** Whether this is a 206 of something that would be stored if it were fetched whole. */
  isPartOfStorable(lookup: Lookup, answer: Answer): boolean {
    const { status, headers } = answer.response;
    if (status !== 206) return false;
    const total = Number(headers.get("content-range")?.split("/")[1]);
    return (
      total <= this.#keeper.maxBytes && typeof this.#keeper.judge(lookup, 200, headers, answer) === "object"
    );
  }

  /** Answers from the old copy, where the origin confirmed it or failed. */
  async #fallBackOn(stale: Copy, lookup: Lookup, job: Job, answer: Answer): Promise<Resolution | undefined> {
    const { status, headers, body } = answer.response;
    const { entry, tier } = stale;
    const { copies, purges, clock } = this.#parts;
    if (status !== 304 && !SERVER_ERRORS.has(status)) return undefined;
    // A purge may have landed while the origin was being asked.
    const records = await purges.refreshed(lookup.exchange);
    const verdict = records ? copies.verdict(lookup, entry, records) : "dead";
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
    job.flight?.land(undefined);
    const reason = answer.failed ? "origin-unreachable" : "stale-if-error";
    return {
      entry,
      decision: { outcome: "stale", reason, tier, forward: job.forward, forwardStatus: status },
    };
  }

  #freshen({ entry, tier }: Copy, lookup: Lookup, job: Job, update: Answer): Resolution {
    const { head: old, body, selector } = entry;
    const { status, statusText, altered, renditions } = old;
    const headers = freshenedHeaders(old, update.response.headers);
    const terms = this.#keeper.judge(lookup, status, headers, update);
    const vary = [...new Set([...old.vary, ...(varyOf(update.response.headers) ?? [])])].sort();
    const response = new Response(null, { status, statusText, headers });
    const answer = { ...update, response, alteration: altered && { headers: altered, compressible: false } };
    const head = typeof terms === "object" ? headOf(lookup, answer, terms, vary) : undefined;
    const { reason, forward } = job;
    const decision: Decision = { outcome: "revalidated", reason, tier, forward, forwardStatus: 304 };
    if (!head) {
      // It has become personal: this visitor gets it with the 304's headers, and no one else does.
      this.#keeper.refuse(lookup, job, typeof terms === "string" ? terms : "too-large");
      const own = { ...entry, head: { ...old, headers: [...headers] } };
      return { entry: own, decision: { ...decision, stored: false } };
    }
    const freshened = { ...head, renditions };
    if (body instanceof Uint8Array) {
      lookup.exchange.ctx.waitUntil(this.#keeper.keep(lookup, job, head, { renditions, body }));
      return { entry: { head: freshened, body, selector }, decision };
    }
    const render = (bytes: Uint8Array) => ({ renditions, body: bytes });
    const stream = this.#keeper.record(lookup, job, { head, source: body, length: bodyLength(old), render });
    return { entry: { head: freshened, body: stream, selector }, decision };
  }

  #admit(lookup: Lookup, job: Job, answer: Answer): Terms | Refusal | Incomplete {
    const { status, headers } = answer.response;
    if (answer.failed) return "origin-error";
    if (status === 206) return "range";
    if (status === 304) return "conditional";
    const terms = this.#keeper.judge(lookup, status, headers, answer);
    if (typeof terms === "string") return terms;
    if (!job.whole && lookup.exchange.facts.method === "HEAD") return "head";
    const length = declaredLength(headers);
    const tooLarge = length === undefined ? job.pass?.reason === "too-large" : length > this.#keeper.maxBytes;
    return tooLarge ? "too-large" : terms;
  }

  #refuse(lookup: Lookup, job: Job, answer: Answer, reason: CacheReason): Decision {
    // These say nothing of whether the whole response could be stored.
    const inconclusive = reason === "range" || reason === "conditional" || reason === "head";
    // An error, or an answer to one client's headers, is no reason to give up a copy.
    const isMishap = answer.failed || reason === "status" || answer.response.status >= 500;
    if (inconclusive || (isMishap && job.stale)) job.flight?.land(undefined);
    else this.#keeper.refuse(lookup, job, reason);
    const outcome =
      reason === "authorization" ? "bypass" : inconclusive || answer.failed ? "miss" : "dynamic";
    return { outcome, reason, tier: "origin", forward: job.forward, forwardStatus: answer.response.status };
  }

  async #store(lookup: Lookup, asked: Job, original: Answer, terms: Terms): Promise<Resolution> {
    const { adapter, copies, clock } = this.#parts;
    const whole = asked.whole === true;
    this.#keeper.forgetPass(lookup);
    // A request that did not queue has found something to share after all.
    const job = asked.pass ? { ...asked, flight: this.#flights.lead(copies.nameOf(lookup), clock()) } : asked;
    const ownFields = adapter?.fieldsFor(lookup, original.response) ?? [];
    const vary = [...ownFields, ...(varyOf(original.response.headers) ?? [])].sort();
    const answer = (await adapter?.adapt(lookup, original, true)) ?? original;
    const head = answer.failed ? undefined : headOf(lookup, answer, terms, vary);
    if (!head) {
      const decision = this.#refuse(lookup, job, answer, answer.failed ? "origin-error" : "too-large");
      return { decision, answer, whole };
    }

    const { status, statusText, headers, body } = answer.response;
    const stream = this.#keeper.record(lookup, job, {
      head,
      source: body ?? streamOf(new Uint8Array()),
      length: body ? declaredLength(headers) : 0,
      render: (bytes) => adapter?.render(lookup, answer, bytes) ?? asItCame(bytes, codingOf(headers)),
    });
    if (hasNoBody(status)) discard(stream);
    const init = { status, statusText, headers, encodeBody: "manual" } as const;
    const response = new Response(hasNoBody(status) ? null : stream, init);
    return {
      decision: storedDecision(job, answer),
      answer: { ...answer, response },
      whole,
      born: terms.born,
    };
  }
}

function storedDecision({ forward, stale, reason }: Job, { upper, response }: Answer): Decision {
  const forwarded = { forward, forwardStatus: response.status, stored: true };
  if (!upper || upper.tier === "origin")
    return { ...forwarded, outcome: stale ? "expired" : "miss", reason, tier: "origin" };
  return { ...forwarded, outcome: upper.outcome, reason: upper.reason, tier: "upper" };
}
