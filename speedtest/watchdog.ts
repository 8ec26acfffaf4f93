// Tells a link that has gone silent from one that is only slow.

const TICK_MS = 100;
/** Longer than TCP takes to recover from a loss, or a radio to change channel. */
const STALL_MS = 1500;

export class Stall extends Error {}

export class Watchdog {
  #limitMs = Number.POSITIVE_INFINITY;
  #silentMs = 0;

  /** From now on, a silence much longer than `usualMs` is a stall. */
  expectEvery(usualMs: number): void {
    this.#limitMs = STALL_MS + usualMs;
    this.#silentMs = 0;
  }

  heard(): void {
    this.#silentMs = 0;
  }

  /** Runs `work` with a signal that also fires at a stall. Nothing is one until `expectEvery` is called. */
  async guard(parent: AbortSignal, work: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const controller = new AbortController();
    this.#limitMs = Number.POSITIVE_INFINITY;
    // Counting ticks, and not reading the clock, keeps this computer's own freezes from being blamed on the link.
    const timer = setInterval(() => {
      this.#silentMs += TICK_MS;
      if (this.#silentMs < this.#limitMs) return;
      controller.abort(
        new Stall(`the link or the server stalled, with no answer for ${this.#silentMs / 1000} s`),
      );
    }, TICK_MS);
    try {
      await work(AbortSignal.any([parent, controller.signal]));
    } catch (error) {
      throw controller.signal.aborted ? controller.signal.reason : error;
    } finally {
      clearInterval(timer);
    }
  }
}
