import type { Exchange, Route } from "../../pipeline/exchange.ts";
import type { Env } from "../../runtime.ts";
import { withDeadline } from "../../util/deadline.ts";
import { degraded } from "../../util/log.ts";
import { type Placement, pathFor } from "./placement.ts";
import { locate, type Path } from "./regions.ts";
import { type Deployment, type Probe, probeFor } from "./wire.ts";

interface Coordinator {
  placement(id: string, probe: Probe): Promise<Placement | undefined>;
  placements(): Promise<[pool: string, Placement | undefined][]>;
}

const ASK_AGAIN_MS = 600_000;
const ASK_AGAIN_UNMEASURED_MS = 30_000;
const DEADLINE_MS = 1000;

/** The origin's name in the topology and in the names of its objects. */
export function poolOf({ origin = "(site)", host, port }: Route): string {
  return [origin, host, port].filter((part) => part !== undefined).join(" ");
}

function coordinatorOf(env: Env): Coordinator {
  const namespace = env.TOPOLOGY as { getByName(name: string): Coordinator } | undefined;
  if (!namespace) throw new Error("the Worker has no TOPOLOGY binding");
  return namespace.getByName("coordinator");
}

export const measuredPlacements = (env: Env) =>
  withDeadline(coordinatorOf(env).placements(), DEADLINE_MS * 5, "the topology");

/** An isolate's copy of where each origin's upper tier is. */
export class Placements {
  readonly #known = new Map<string, { placement: Placement | undefined; until: number }>();
  readonly #deployment: Deployment;

  constructor(deployment: Deployment) {
    this.#deployment = deployment;
  }

  /** Only an isolate's first miss waits: filling the wrong region would cost a request to the origin. */
  async pathFor(exchange: Exchange, now: number): Promise<Path> {
    const pool = poolOf(exchange.route);
    const known = this.#known.get(pool);
    if (!known) await this.#ask(pool, exchange, now);
    else if (now >= known.until) exchange.ctx.waitUntil(this.#ask(pool, exchange, now));
    return pathFor(this.#known.get(pool)?.placement, locate(exchange.facts.cf));
  }

  async #ask(pool: string, exchange: Exchange, now: number): Promise<void> {
    const known = this.#known.get(pool);
    if (known) known.until = now + ASK_AGAIN_UNMEASURED_MS;
    try {
      const asked = coordinatorOf(exchange.env).placement(pool, probeFor(this.#deployment, exchange));
      const placement = await withDeadline(asked, DEADLINE_MS, "the topology");
      this.#known.set(pool, { placement, until: now + (placement ? ASK_AGAIN_MS : ASK_AGAIN_UNMEASURED_MS) });
    } catch (error) {
      degraded("upper-tier", error);
      if (!known) this.#known.set(pool, { placement: undefined, until: now + ASK_AGAIN_UNMEASURED_MS });
    }
  }
}
