// A tier's fetch from the next hop, and what becomes of the answer.

import type { CacheConfig } from "../../config/cache.ts";
import { acceptedBy, codingOf, isCoding } from "../../http/codings.ts";
import { sameEntity } from "../../http/conditionals.ts";
import { declaredLength } from "../../http/length.ts";
import type { Exchange } from "../../pipeline/exchange.ts";
import { newReport } from "../../pipeline/report.ts";
import { runtimeOf } from "../../runtime.ts";
import type { Transform } from "../../transform/transform.ts";
import { andThen, type Eventual } from "../../util/eventual.ts";
import { degraded } from "../../util/log.ts";
import { discard } from "../../util/streams.ts";
import {
  bodyIdOf,
  bodyLength,
  closeBody,
  type Entry,
  type EntryHead,
  fetchedAtOf,
  freshenedHeaders,
  headerOf,
  headOf,
} from "../entry.ts";
import { FillBuffer } from "../fill/buffer.ts";
import { Filler } from "../fill/fill.ts";
import { type Lookup, withEdits } from "../key.ts";
import { isSameFile } from "../likeness.ts";
import { staleness } from "../policy/freshness.ts";
import { hasNoBody, SERVER_ERRORS } from "../policy/statuses.ts";
import { needsAnonymousFetch, type Terms } from "../policy/storability.ts";
import type { CacheReason } from "../reasons.ts";
import type { Answer, Decision } from "../resolution.ts";
import { StoredBody } from "../storage/layout.ts";
import type { Copy, Storage } from "../storage/storage.ts";
import { varyOf } from "../variance.ts";
import { type Admission, isSharedAbove } from "./admission.ts";
import { discardBodyOf, type Fetched, fillDecision, type Job, passing } from "./job.ts";
import type { Upstream } from "./upstream.ts";

/** What a tier is made of. */
export interface TierParts {
  config: CacheConfig;
  storage: Storage;
  upstream: Upstream;
  /** The upper tier has none, and keeps the origin's own bytes. */
  transform?: Transform;
  clock(): number;
}

export class Forwarder {
  readonly #parts: TierParts;
  readonly #admission: Admission;
  readonly #filler: Filler;

  constructor(parts: TierParts, admission: Admission) {
    this.#parts = parts;
    this.#admission = admission;
    this.#filler = new Filler(parts);
  }

  async run(lookup: Lookup, job: Job): Promise<Fetched> {
    const { stale } = job;
    const { fullQuery } = lookup;
    if (fullQuery !== undefined && !stale && (!job.whole || this.#admission.passFor(lookup)))
      return this.#passWithQuery(lookup, job, fullQuery);
    const answer = await this.#parts.upstream.fetch(lookup, job.whole === true, stale?.entry.head);
    const settled = stale && (await this.#fallBackOn(stale, lookup, job, answer));
    if (settled) return settled;
    closeBody(stale?.entry);
    this.#admission.compareWithStranger(lookup, job, answer);
    const terms = this.#admission.admit(lookup, job, answer);
    if (typeof terms !== "string") return this.#store(lookup, job, answer, terms);

    const { status, headers, body } = answer.response;
    const copy =
      terms === "cookie" && !job.like
        ? this.#fetchAnonymously(lookup, job, status, headers, answer)
        : undefined;
    if (copy) {
      const { resolution } = await this.#passOn(lookup, job, answer, terms);
      resolution.decision.retriesAnonymously = true;
      return { resolution, copy };
    }
    if (!answer.upper?.retriesAnonymously) this.#admission.learnFrom(lookup, job, answer, terms);
    if (fullQuery === undefined || answer.failed || !lookup.exchange.route.retry)
      return this.#passOn(lookup, job, answer, terms);
    discard(body);
    return this.#passWithQuery(lookup, job, fullQuery);
  }

  /** What is not stored is this visitor's own, so it is made from their whole query. For that reason it is never stored. */
  async #passWithQuery(lookup: Lookup, job: Job, query: string): Promise<Fetched> {
    const own = { ...job, whole: false, stale: undefined };
    const answer = await this.#parts.upstream.fetch(
      { ...lookup, exchange: { ...lookup.exchange, query } },
      false,
      undefined,
    );
    const terms = this.#admission.admit(lookup, own, answer);
    if (typeof terms === "string") return this.#passOn(lookup, own, answer, terms);
    if (job.pass) this.#admission.noteStorable(lookup);
    return this.#passOn(lookup, own, answer, "cold");
  }

  /** Most visitors have cookies, and should get hits on public assets. So what a stranger is given is stored. */
  #fetchAnonymously(
    lookup: Lookup,
    job: Job,
    status: number,
    headers: Headers,
    answer: Answer,
  ): Fetched["copy"] {
    const { exchange, plan } = lookup;
    const isWorthwhile =
      status === 200 &&
      exchange.route.retry &&
      // The upper tier makes such a fetch itself.
      !answer.upper &&
      this.#admission.passFor(lookup)?.reason !== "cookie" &&
      !varyOf(headers)?.includes("cookie") &&
      // The next visitor's cookies may sign no one in, and would then show no difference.
      !this.#admission.differs(lookup) &&
      needsAnonymousFetch(
        { ...answer, status, headers },
        exchange.facts.path,
        plan.settings,
        this.#parts.config,
      );
    if (!isWorthwhile) return undefined;
    const stranger = {
      ...withEdits(exchange, [{ operation: "remove", name: "cookie" }]),
      report: newReport(),
    };
    const { forward, reason } = job;
    const copy = this.run(
      { ...lookup, exchange: stranger, fullQuery: undefined },
      { forward, reason, whole: true, like: new Headers(headers) },
    )
      .then((fetched) => {
        discardBodyOf(fetched.resolution);
        return fetched.copy;
      })
      .catch((error) => void degraded("cache", error))
      .then((entry) => {
        if (!entry) this.#admission.predictPass(lookup, job, "cookie");
        return entry;
      });
    exchange.ctx.waitUntil(copy);
    return copy;
  }

  /** Answers from the old copy, where the origin confirmed it or failed. */
  async #fallBackOn(stale: Copy, lookup: Lookup, job: Job, answer: Answer): Promise<Fetched | undefined> {
    const { status, headers, body } = answer.response;
    const { entry, tier } = stale;
    const { storage, clock } = this.#parts;
    if (status !== 304 && !answer.failed && !SERVER_ERRORS.has(status)) return undefined;
    // A purge may have landed while the origin was being asked.
    const isCovered = await lookup.purges.confirm(lookup.exchange, clock(), fetchedAtOf(entry.head));
    const verdict = isCovered ? storage.verdict(lookup, entry) : "dead";
    if (status === 304) {
      const [ours, theirs] = [headerOf(entry.head, "etag"), headers.get("etag")];
      const confirmed = verdict !== "dead" && (!ours || !theirs || sameEntity(ours, theirs));
      if (confirmed) return this.#freshen(stale, lookup, job, answer);
      closeBody(entry);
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
    const terms = this.#admission.termsOf(lookup, status, headers, update);
    const vary = [...new Set([...old.vary, ...(varyOf(update.response.headers) ?? [])])].sort();
    const response = new Response(null, { status, statusText, headers });
    // The body has been checked only against the purges that are known, and a 304 must not carry it past any other.
    const stamp = Math.max(old.stamp, Math.min(update.stamp, lookup.purges.known.seq));
    const alteration = altered && { headers: altered, compressible: false };
    const answer = { ...update, response, alteration, stamp, fetchedAt: fetchedAtOf(old) };
    const head = typeof terms === "object" ? headOf(lookup, answer, terms, vary) : undefined;
    const { reason, forward } = job;
    const decision: Decision = { outcome: "revalidated", reason, tier, forward, forwardStatus: 304 };
    if (!head) {
      // It has become personal: this visitor gets it with the 304's headers, and no one else does.
      const copy =
        terms === "cookie" ? this.#fetchAnonymously(lookup, job, status, headers, update) : undefined;
      if (!copy) this.#admission.predictPass(lookup, job, typeof terms === "string" ? terms : "too-large");
      const own = { head: { ...old, headers: [...headers] }, body, selector };
      return { resolution: { entry: own, decision: { ...decision, stored: false } }, copy };
    }
    const freshened = {
      head: { ...head, renditions, bodyId: bodyIdOf(old), originLength: old.originLength },
      body,
      selector,
    };
    const copy = this.#keepFreshened(lookup, freshened, old);
    lookup.exchange.ctx.waitUntil(copy);
    return { resolution: { entry: freshened, decision }, copy };
  }

  async #keepFreshened(lookup: Lookup, entry: Entry, old: EntryHead): Promise<Entry | undefined> {
    const { storage, clock, config } = this.#parts;
    const { head, body } = entry;
    const selector = storage.selector(lookup, head.vary);
    if (body instanceof Uint8Array) {
      const writing = storage.keep(lookup, head, body, clock());
      lookup.exchange.ctx.waitUntil(writing);
      if (config.memory_mb === 0) await writing;
      return { head, body, selector };
    }
    // A new head means copying the whole body, which gains nothing where every use asks the origin anyway.
    const alwaysAsks = ({ terms }: EntryHead) => terms.lifetime + terms.whileRevalidate + terms.ifError === 0;
    if ((alwaysAsks(old) && alwaysAsks(head)) || !(body instanceof StoredBody)) return undefined;
    const bytes = await body.shared().open(lookup, { start: 0, end: bodyLength(head) });
    const stored = bytes && (await storage.keep(lookup, head, bytes, clock()));
    return stored && { head, body: stored, selector };
  }

  #passOn(lookup: Lookup, job: Job, original: Answer, reason: CacheReason): Eventual<Fetched> {
    const answer = this.#parts.transform?.forOne(lookup.exchange, original) ?? original;
    return andThen(answer, (ready) => ({ resolution: passing(job, ready, reason) }));
  }

  async #store(lookup: Lookup, job: Job, original: Answer, terms: Terms): Promise<Fetched> {
    const { transform } = this.#parts;
    const { exchange } = lookup;
    lookup.purges.touch(exchange);
    this.#admission.noteStorable(lookup);
    const originLength = declaredLength(original.response.headers);
    if (isSharedAbove(original.upper)) exchange.report.spared = originLength;
    const ownFields = transform?.fieldsFor(lookup, original.response) ?? [];
    const vary = [...ownFields, ...(varyOf(original.response.headers) ?? [])].sort();
    const answer = (await transform?.forAll(lookup, original)) ?? original;
    const head = answer.failed ? undefined : headOf(lookup, answer, terms, vary);
    if (head && answer.alteration) head.originLength = originLength;
    const filling =
      head &&
      (await this.#filler.start(lookup, {
        head,
        answer,
        refetch: (other) => this.#refetch(other, head, declaredLength(answer.response.headers)),
        onTooLarge: () => this.#admission.predictPass(lookup, job, "too-large"),
      }));
    if (typeof filling !== "object") {
      const reason = filling ?? (answer.failed ? "origin-error" : "too-large");
      if (reason !== "busy") this.#admission.learnFrom(lookup, job, answer, reason);
      return { resolution: passing(job, answer, reason) };
    }

    const { body, entry, isSure, copy } = filling;
    const partial = body instanceof FillBuffer ? entry : undefined;
    const decision = fillDecision(job, answer, isSure);
    const { status, statusText, headers } = answer.response;
    const length = bodyLength(entry.head);
    const wantsRange = exchange.facts.headers.has("range") && Number.isFinite(length);
    if (body instanceof FillBuffer && (wantsRange || hasNoBody(status))) body.withoutFirst();
    if (wantsRange || !body) return { resolution: { entry, decision }, partial, copy };

    const compressed = partial ? undefined : await compressedCopy(exchange, headers, copy);
    if (compressed) return { resolution: { entry: compressed, decision }, copy };

    const content = hasNoBody(status) ? null : body instanceof FillBuffer ? body.openFirst(lookup) : body;
    const response = new Response(content, { status, statusText, headers, encodeBody: "manual" });
    if (content && Number.isFinite(length)) response.headers.set("content-length", String(length));
    const resolution = {
      decision,
      answer: { ...answer, response },
      whole: job.whole === true,
      born: terms.born,
    };
    return { resolution, partial, copy };
  }

  /** For a client whose fill has failed it: a fetch of its own, if that gives the same file. */
  async #refetch(
    asking: Lookup,
    head: EntryHead,
    length: number | undefined,
  ): Promise<ReadableStream<Uint8Array> | undefined> {
    const { upstream, transform } = this.#parts;
    if (!asking.exchange.route.retry) return undefined;
    const lookup = { ...asking, exchange: { ...asking.exchange, report: newReport() } };
    const original = await upstream.fetch(lookup, true, undefined);
    // The client has been sent headers that invite sharing, so they must not end up over a personal body.
    const terms = this.#admission.termsOf(
      lookup,
      original.response.status,
      original.response.headers,
      original,
    );
    if (terms === "private" || terms === "no-store" || terms === "set-cookie")
      return void discard(original.response.body);
    const { status, headers, body } = ((await transform?.forAll(lookup, original)) ?? original).response;
    const ours = new Headers(head.headers);
    if (length !== undefined) ours.set("content-length", String(length));
    if (body && status === head.status && codingOf(headers) === codingOf(ours) && isSameFile(ours, headers))
      return body;
    return void discard(body);
  }
}

/** Where Merlon would compress a body for this client, the one that it compresses for the store will do. */
async function compressedCopy(
  { facts, env }: Exchange,
  headers: Headers,
  copy: Fetched["copy"],
): Promise<Entry | undefined> {
  const { codings } = acceptedBy(facts);
  if (codings.length === 0 || codingOf(headers) !== "" || runtimeOf(env).compresses) return undefined;
  const entry = await copy;
  return entry?.head.renditions.some(({ coding }) => isCoding(coding) && codings.includes(coding))
    ? entry
    : undefined;
}
