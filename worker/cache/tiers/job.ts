// A fetch that a tier needs, and how its result is reported.

import { discard } from "../../util/streams.ts";
import { closeBody, type Entry } from "../entry.ts";
import type { Pass } from "../predictor.ts";
import type { CacheReason } from "../reasons.ts";
import type { Answer, Decision, Forward, Resolution } from "../resolution.ts";
import type { Copy } from "../storage/storage.ts";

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
  /** The headers that a visitor with cookies was given. The answer is stored only if it is the same file. */
  like?: Headers;
}

export interface Fetched {
  resolution: Resolution;
  /** The entry while its body is still arriving, for others to stream from. */
  partial?: Entry | undefined;
  /** The copy that it leaves for others, once they could find it. Never rejects. */
  copy?: Promise<Entry | undefined>;
}

export function fillDecision(
  { forward, stale, reason }: Job,
  { upper, response }: Answer,
  isSure: boolean,
): Decision {
  const forwarded = { forward, forwardStatus: response.status, stored: isSure || undefined, upper };
  if (!upper || upper.tier === "origin")
    return { ...forwarded, outcome: stale ? "expired" : "miss", reason, tier: "origin" };
  return { ...forwarded, outcome: upper.outcome, reason: upper.reason, tier: "upper" };
}

export function passing(job: Job, answer: Answer, reason: CacheReason): Resolution {
  const isMiss = isInconclusive(reason) || reason === "cold" || reason === "busy" || answer.failed;
  const outcome = reason === "authorization" ? "bypass" : isMiss ? "miss" : "dynamic";
  const { forward } = job;
  const decision: Decision = {
    outcome,
    reason,
    tier: "origin",
    forward,
    forwardStatus: answer.response.status,
  };
  return { decision, answer, whole: job.whole === true };
}

/** These say nothing of whether the whole response could be stored. */
export const isInconclusive = (reason: CacheReason) =>
  reason === "range" || reason === "conditional" || reason === "head";

/** For a fetch that no client is waiting for. */
export function discardBodyOf(resolution: Resolution): void {
  if ("answer" in resolution) discard(resolution.answer.response.body);
  else closeBody(resolution.entry);
}
