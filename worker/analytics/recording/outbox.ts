import type { Exchange } from "../../pipeline/exchange.ts";
import type { Env } from "../../runtime.ts";
import { degradedParts, type Part } from "../../util/log.ts";
import { RecordBuffer } from "./buffer.ts";
import { Courier, pause, type RecordingConfig } from "./courier.ts";
import { observation } from "./traffic.ts";

const FLUSH_AFTER_MS = 2000;
/** While the budget is tight, fuller batches mean less sampling. */
const THRIFTY_FLUSH_AFTER_MS = 6000;
/** The request that held the timer may have been cancelled. */
const TIMER_LOST_AFTER_MS = 5000;

/** How many of each part's failures this isolate has recorded. */
const recordedFailures = new Map<Part, number>();

/** The isolate's buffer, and when it is sent. */
export class Outbox {
  buffer = new RecordBuffer();
  readonly #courier: Courier;
  #timerDueAt = 0;
  #host = "";

  constructor(config: RecordingConfig) {
    this.#courier = new Courier(config);
  }

  /** Call after adding to the buffer. */
  schedule({ env, ctx, facts }: Exchange): void {
    this.#host = facts.host;
    if (this.buffer.isFull) ctx.waitUntil(this.#send(env));
    if (facts.now < this.#timerDueAt + TIMER_LOST_AFTER_MS) return;
    const delay = this.#courier.ledgers.isTight(facts.now) ? THRIFTY_FLUSH_AFTER_MS : FLUSH_AFTER_MS;
    this.#timerDueAt = facts.now + delay;
    ctx.waitUntil(
      pause(delay).then(() => {
        this.#timerDueAt = 0;
        return this.#send(env);
      }),
    );
  }

  async flush(env: Env): Promise<void> {
    await Promise.all([this.#courier.resend(env), this.#send(env)]);
  }

  async #send(env: Env): Promise<void> {
    const { buffer } = this;
    this.buffer = new RecordBuffer();
    if (!env.ANALYTICS || buffer.isEmpty) return;
    addFailures(buffer);
    await this.#courier.send(buffer.toBatch(), env, this.#host);
  }
}

function addFailures(buffer: RecordBuffer): void {
  for (const [part, { count, lastAt, cause }] of degradedParts()) {
    const fresh = count - (recordedFailures.get(part) ?? 0);
    recordedFailures.set(part, count);
    if (fresh > 0)
      buffer.addPoint("degradations", {
        ...observation(lastAt, [part, cause]),
        count: fresh,
        samples: fresh,
      });
  }
}
