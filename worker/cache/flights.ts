export const LATE = Symbol("late");

/** Work that one request does for others. */
export interface Flight<Result> {
  /** Wakes every waiter. Only the first call counts. */
  land(result: Result | undefined): void;
  /** What it landed with, if it has. */
  result: Result | undefined;
}

interface OpenFlight<Result> extends Flight<Result> {
  deadline: number;
  waiters: Set<(result: Result | undefined) => void>;
}

/**
 * Request collapsing. The runtime can end the leading request without warning,
 * so each waiter has a timer of its own, and the first to wake takes over.
 */
export class Flights<Result> {
  readonly #open = new Map<string, OpenFlight<Result>>();
  readonly #timeoutMs: number;

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  find(name: string): Flight<Result> | undefined {
    return this.#open.get(name);
  }

  /** Makes the caller the leader, unless there is one whose time has not run out. */
  lead(name: string, now: number): Flight<Result> | undefined {
    const existing = this.#open.get(name);
    if (existing && now < existing.deadline) return undefined;
    // A late flight is kept with its waiters: whichever leader finishes first serves them.
    const flight = existing ?? this.#start(name, now);
    flight.deadline = now + this.#timeoutMs;
    return flight;
  }

  wait(name: string, now: number): Promise<Result | undefined | typeof LATE> {
    const flight = this.#open.get(name);
    if (!flight) return Promise.resolve(LATE);
    const { deadline, waiters } = flight;
    let timer: ReturnType<typeof setTimeout>;
    const woken = new Promise<Result | undefined | typeof LATE>((resolve) => {
      waiters.add(resolve);
      timer = setTimeout(() => {
        waiters.delete(resolve);
        if (flight.deadline === deadline) flight.deadline = 0;
        resolve(LATE);
      }, deadline - now);
    });
    // A timer can only be cleared by the request that set it, so this must not move into `land`.
    return woken.finally(() => clearTimeout(timer));
  }

  #start(name: string, now: number): OpenFlight<Result> {
    this.#forgetAbandoned(now);
    const flight: OpenFlight<Result> = {
      deadline: 0,
      waiters: new Set(),
      result: undefined,
      land: (result) => {
        if (this.#open.get(name) !== flight) return;
        this.#open.delete(name);
        flight.result = result;
        for (const wake of flight.waiters) wake(result);
      },
    };
    this.#open.set(name, flight);
    return flight;
  }

  /** A leader that was ended never lands. Each new flight clears one such, so they cannot pile up. */
  #forgetAbandoned(now: number): void {
    const [oldest] = this.#open.values();
    if (oldest && oldest.deadline > 0 && now > oldest.deadline + this.#timeoutMs) oldest.land(undefined);
  }
}
