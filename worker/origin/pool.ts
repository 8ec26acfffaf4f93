import type { PoolConfig } from "../config/origins.ts";
import { log } from "../util/log.ts";
import { type Backend, bindingBackend, urlBackend, ZONE } from "./backend.ts";

export interface Member {
  readonly backend: Backend;
  readonly weight: number;
  readonly fallback: boolean;
  /** Its standing in the smooth weighted round robin. */
  credit: number;
  failuresInRow: number;
  /** Unix milliseconds until which it is left out. */
  outUntil: number;
  requests: number;
  failures: number;
}

/** One server's state, as this isolate has seen it. */
export interface BackendHealth {
  pool: string;
  backend: string;
  state: "up" | "down";
  fallback: boolean;
  requests: number;
  failures: number;
}

/** Shares requests among servers by weight, and leaves out those that keep failing. */
export class Pool {
  readonly name: string;
  readonly config: PoolConfig;
  readonly #members: [Member, ...Member[]];

  constructor(name: string, config: PoolConfig) {
    this.name = name;
    this.config = config;
    const binding = config.assets ? "ASSETS" : config.service;
    const [first = newMember(binding ? bindingBackend(binding) : ZONE, 1, false), ...others] =
      config.urls.map((url, index) => newMember(urlBackend(url), config.weights?.[index] ?? 1, false));
    const fallbacks = config.fallback_urls.map((url) => newMember(urlBackend(url), 1, true));
    this.#members = [first, ...others, ...fallbacks];
  }

  get backends(): Backend[] {
    return this.#members.map(({ backend }) => backend);
  }

  /** The server for a first try. When all are out, the one due back soonest is better than a certain 502. */
  first(now: number): Member {
    if (this.#members.length === 1) return this.#members[0];
    return this.next([], now) ?? this.#members.reduce((a, b) => (b.outUntil < a.outUntil ? b : a));
  }

  /** A server that is in the pool and has not been tried. */
  next(tried: readonly Member[], now: number): Member | undefined {
    const ready = this.#members.filter((member) => member.outUntil <= now && !tried.includes(member));
    const regular = ready.filter((member) => !member.fallback);
    const chosen = takeTurn(regular.length > 0 ? regular : ready);
    // One request tries a server that was out; the rest wait for its result.
    if (chosen && this.#isDown(chosen)) chosen.outUntil = now + this.config.cooldown * 1000;
    return chosen;
  }

  succeeded(member: Member): void {
    member.requests++;
    if (this.#isDown(member)) log("origin-up", { pool: this.name, backend: member.backend.label });
    member.failuresInRow = 0;
    member.outUntil = 0;
  }

  failed(member: Member, cause: string, now: number): void {
    member.requests++;
    member.failures++;
    if (++member.failuresInRow === this.config.max_failures) {
      log("origin-down", { pool: this.name, backend: member.backend.label, cause });
    }
    if (this.#isDown(member)) member.outUntil = now + this.config.cooldown * 1000;
  }

  health(): BackendHealth[] {
    return this.#members.map((member) => ({
      pool: this.name,
      backend: member.backend.label,
      state: this.#isDown(member) ? "down" : "up",
      fallback: member.fallback,
      requests: member.requests,
      failures: member.failures,
    }));
  }

  #isDown(member: Member): boolean {
    return member.failuresInRow >= this.config.max_failures;
  }
}

function newMember(backend: Backend, weight: number, fallback: boolean): Member {
  return { backend, weight, fallback, credit: 0, failuresInRow: 0, outUntil: 0, requests: 0, failures: 0 };
}

/** Smooth weighted round robin: weights of 3 and 1 give a, a, b, a rather than a burst. */
function takeTurn(members: readonly Member[]): Member | undefined {
  let best: Member | undefined;
  let total = 0;
  for (const member of members) {
    member.credit += member.weight;
    total += member.weight;
    if (!best || member.credit > best.credit) best = member;
  }
  if (best) best.credit -= total;
  return best;
}
