// Whether a tier may store an answer, and what it remembers of those that it could not.

import { contentRangeOf } from "../../http/conditionals.ts";
import { declaredLength } from "../../http/length.ts";
import { addVary } from "../../http/representation.ts";
import { hasSiteCookies, type Lookup } from "../key.ts";
import { isAnotherFile, isSameFile } from "../likeness.ts";
import { storability, type Terms } from "../policy/storability.ts";
import { type Pass, Predictor } from "../predictor.ts";
import type { CacheReason, Incomplete, Unstorable } from "../reasons.ts";
import { Recent } from "../recent.ts";
import type { Answer, Decision } from "../resolution.ts";
import { varyOf } from "../variance.ts";
import type { TierParts } from "./forward.ts";
import { isInconclusive, type Job } from "./job.ts";

const pathOf = ({ exchange: { facts } }: Lookup) => facts.authority + facts.path;

export class Admission {
  readonly #parts: TierParts;
  readonly #predictor = new Predictor();
  /** When each key was last seen to give strangers another file than it gave a visitor with cookies. */
  readonly #differedAt = new Recent<number>();
  readonly #maxBytes: number;

  constructor(parts: TierParts) {
    this.#parts = parts;
    this.#maxBytes = parts.config.max_object_mb * 2 ** 20;
  }

  /** Adds the Vary that the origin left out, so that a stranger's copy does not go to those who are signed in. */
  compareWithStranger(lookup: Lookup, { like }: Job, { response: { status, headers }, upper }: Answer): void {
    if (status !== 200) return;
    // The upper tier makes the comparison itself, but a stranger's request may not pass through it.
    const differsAbove = upper?.reason === "cookie" && varyOf(headers)?.includes("cookie");
    if (differsAbove || (like && isAnotherFile(like, headers)))
      this.#differedAt.set(lookup.key, this.#parts.clock());
    if (this.differs(lookup)) addVary(headers, "Cookie");
  }

  differs({ key }: Lookup): boolean {
    const at = this.#differedAt.get(key);
    return at !== undefined && this.#parts.clock() - at < this.#parts.config.default_ttl * 1000;
  }

  passFor(lookup: Lookup): Pass | undefined {
    return this.#predictor.find(this.#parts.storage.nameOf(lookup), pathOf(lookup), this.#parts.clock());
  }

  /** Whether this is a 206 of something that would be stored if it were fetched whole. */
  isPartOfStorable(lookup: Lookup, answer: Answer): boolean {
    const { status, headers } = answer.response;
    if (status !== 206) return false;
    const total = contentRangeOf(headers)?.length ?? Number.POSITIVE_INFINITY;
    return total <= this.#maxBytes && typeof this.termsOf(lookup, 200, headers, answer) === "object";
  }

  /** The terms for a status and headers, by the times of the answer that brought them. */
  termsOf(
    lookup: Lookup,
    status: number,
    headers: Headers,
    { requestTime, responseTime, upper }: Answer,
  ): Terms | Unstorable {
    const { exchange, authorised, plan } = lookup;
    const hasCookies = () =>
      !isSharedAbove(upper) && hasSiteCookies(this.#parts.upstream.header(exchange, "cookie"));
    const asker = { path: exchange.facts.path, authorised, hasCookies };
    return storability(
      { status, headers, requestTime, responseTime },
      asker,
      plan.settings,
      this.#parts.config,
    );
  }

  admit(lookup: Lookup, job: Job, answer: Answer): Terms | Unstorable | Incomplete {
    const { status, headers } = answer.response;
    if (answer.failed) return "origin-error";
    if (status === 206) return "range";
    if (status === 304) return "conditional";
    const terms = this.termsOf(lookup, status, headers, answer);
    if (typeof terms === "string") return terms;
    if (job.like && (status !== 200 || !isSameFile(job.like, headers))) return "cookie";
    if (!job.whole && lookup.exchange.facts.method === "HEAD") return "head";
    const length = declaredLength(headers);
    const tooLarge = length === undefined ? job.pass?.reason === "too-large" : length > this.#maxBytes;
    return tooLarge ? "too-large" : terms;
  }

  learnFrom(lookup: Lookup, job: Job, answer: Answer, reason: CacheReason): void {
    // An error, or an answer to one client's headers, is no reason to give up a copy.
    const isMishap = answer.failed || reason === "status" || answer.response.status >= 500;
    if (!isInconclusive(reason) && !(isMishap && job.stale)) this.predictPass(lookup, job, reason);
  }

  /** The response cannot be stored, and probably the next cannot either. */
  predictPass(lookup: Lookup, { stale, pass }: Job, reason: CacheReason): void {
    const { storage, clock } = this.#parts;
    // A reminder is not renewed by its own use, so the store is looked at again now and then.
    if (pass?.reason !== reason)
      this.#predictor.refused(storage.nameOf(lookup), pathOf(lookup), reason, clock());
    if (stale) lookup.exchange.ctx.waitUntil(storage.drop(lookup, stale.entry));
  }

  noteStorable(lookup: Lookup): void {
    this.#predictor.stored(this.#parts.storage.nameOf(lookup), pathOf(lookup));
  }
}

/** Whether the upper tier answered from a copy that it gives to everyone. */
export const isSharedAbove = (upper: Decision | undefined) =>
  upper !== undefined && upper.tier !== "origin" && upper.stored !== false;
