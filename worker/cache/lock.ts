export const TIMED_OUT = Symbol("timed out");

/** The right to do some work on behalf of others. */
export interface Permit<Result> {
  /** Wakes every waiter. Only the first call counts. */
  release(result: Result | undefined): void;
  /** Wakes every waiter with something to go on with. The permit then holds for as long as `isAlive` says. */
  offer(result: Result, isAlive: () => boolean): void;
  /** What it was released with, or has offered. */
  result: Result | undefined;
}

interface Held<Result> extends Permit<Result> {
  deadline: number;
  isAlive?: () => boolean;
  waiters: Set<(result: Result | undefined) => void>;
}

/**
 * The cache lock, which collapses requests. The runtime can end the holder's request without warning,
 * so each waiter has a timer of its own, and the first to wake takes over.
 */
export class CacheLock<Result> {
  readonly #held = new Map<string, Held<Result>>();
  readonly #timeoutMs: number;

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  find(name: string): Pick<Permit<Result>, "result"> | undefined {
    return this.#held.get(name);
  }

  /** Undefined while there is a holder whose time has not run out, unless its offer is the one that was `declined`. */
  acquire(name: string, now: number, declined?: Result): Permit<Result> | undefined {
    const existing = this.#held.get(name);
    if (existing?.isAlive) {
      if (existing.isAlive() && existing.result !== declined) return undefined;
      this.#held.delete(name);
      return this.acquire(name, now);
    }
    if (existing && now < existing.deadline) return undefined;
    // A late holder keeps its permit and its waiters: whichever holder finishes first serves them.
    const permit = existing ?? this.#issue(name, now);
    permit.deadline = now + this.#timeoutMs;
    return permit;
  }

  wait(name: string, now: number): Promise<Result | undefined | typeof TIMED_OUT> {
    const permit = this.#held.get(name);
    if (!permit) return Promise.resolve(TIMED_OUT);
    if (permit.isAlive) return Promise.resolve(permit.result);
    const { deadline, waiters } = permit;
    let timer: ReturnType<typeof setTimeout>;
    const woken = new Promise<Result | undefined | typeof TIMED_OUT>((resolve) => {
      waiters.add(resolve);
      timer = setTimeout(() => {
        waiters.delete(resolve);
        if (permit.deadline === deadline) permit.deadline = 0;
        resolve(TIMED_OUT);
      }, deadline - now);
    });
    // A timer can only be cleared by the request that set it, so this must not move into `release`.
    return woken.finally(() => clearTimeout(timer));
  }

  #issue(name: string, now: number): Held<Result> {
    this.#forgetAbandoned(now);
    const wake = (result: Result | undefined) => {
      permit.result = result;
      for (const waiter of permit.waiters) waiter(result);
      permit.waiters.clear();
    };
    const permit: Held<Result> = {
      deadline: 0,
      waiters: new Set(),
      result: undefined,
      offer: (result, isAlive) => {
        if (this.#held.get(name) !== permit) return;
        permit.isAlive = isAlive;
        wake(result);
      },
      release: (result) => {
        if (this.#held.get(name) !== permit) return;
        this.#held.delete(name);
        wake(result);
      },
    };
    this.#held.set(name, permit);
    return permit;
  }

  /** A holder that was ended never releases. Each new permit clears one such, so they cannot pile up. */
  #forgetAbandoned(now: number): void {
    const [oldest] = this.#held.values();
    if (oldest && !oldest.isAlive?.() && oldest.deadline > 0 && now > oldest.deadline + this.#timeoutMs)
      oldest.release(undefined);
  }
}
