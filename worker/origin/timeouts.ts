import type { Background } from "../runtime.ts";

export const TIMED_OUT = Symbol("timed out");
const SLOW = Symbol("slow");

/** No timeout is shorter than this, so a fetch needs no timer of its own until then. */
const SHARED_TIMER_MS = 100;

interface Batch {
  closesAt: number;
  waiting: Set<(slow: typeof SLOW) => void>;
}

/**
 * Bounds the wait for origins. A timer for each fetch is a large share of a proxied request's cost,
 * so the fetches of one moment share a timer, and only those that outlast it get their own.
 */
export class Timeouts {
  #batch: Batch | undefined;

  async within(work: Promise<Response>, ms: number, ctx: Background): Promise<Response | typeof TIMED_OUT> {
    // Durable Objects fetch too seldom to gain from it, and each should live and die by itself.
    if ("storage" in ctx) return race(work, ms);
    const started = Date.now();
    const { waiting } = this.#openBatch(started, ctx);
    const early = await new Promise<Response | typeof SLOW>((resolve, reject) => {
      waiting.add(resolve);
      work.then((response) => {
        waiting.delete(resolve);
        resolve(response);
      }, reject);
    });
    return early === SLOW ? race(work, started + ms - Date.now()) : early;
  }

  #openBatch(now: number, ctx: Background): Batch {
    if (this.#batch && now < this.#batch.closesAt) return this.#batch;
    const batch: Batch = { closesAt: now + SHARED_TIMER_MS, waiting: new Set() };
    const timer = new Promise((resolve) => setTimeout(resolve, SHARED_TIMER_MS));
    ctx.waitUntil(
      timer.then(() => {
        batch.closesAt = 0;
        for (const wake of batch.waiting) wake(SLOW);
      }),
    );
    this.#batch = batch;
    return batch;
  }
}

/** Waits for a response for `ms`. One that comes later is thrown away. */
export function race(work: Promise<Response>, ms: number): Promise<Response | typeof TIMED_OUT> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      resolve(TIMED_OUT);
      work.then((late) => late.body?.cancel()).catch(reject);
    }, ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
