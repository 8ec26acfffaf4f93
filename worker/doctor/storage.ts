// Whether the Cache API and the Durable Objects work.
import type { Store } from "../cache/storage/store.ts";
import type { Config } from "../config/schema.ts";
import type { AnalyticsStore, KeyStore, PurgeLog, RateLimiter, Topology, UpperTier } from "../objects.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { runtimeOf } from "../runtime.ts";
import { OBJECT_BINDINGS } from "../storage/bindings.ts";
import { utf8 } from "../util/bytes.ts";
import { withDeadline } from "../util/deadline.ts";
import { messageOf } from "../util/log.ts";
import { type Finding, fail, ok } from "./wire.ts";

const DEADLINE_MS = 10_000;

export async function checkStore({ facts, env }: Exchange, store: Store): Promise<Finding> {
  const text = crypto.randomUUID();
  const address = { host: facts.host, id: `doctor-${text}` };
  async function roundTrip(): Promise<boolean> {
    await store.write(address, "doctor", utf8(text), 60);
    const record = await store.read(address);
    const isKept = record !== undefined && (await new Response(record.body).text()) === text;
    await store.remove(address);
    return isKept;
  }
  const found = await withDeadline(roundTrip(), DEADLINE_MS, "it").then(
    (isKept) => (isKept ? undefined : "The Cache API stores nothing"),
    (error) => `The Cache API failed (${messageOf(error)})`,
  );
  if (found === undefined) return ok("cache", "The Cache API stores.");
  const mend = !runtimeOf(env).hasZone
    ? "Check that the data folder can be written, and that its disk has room."
    : facts.host.endsWith(".workers.dev")
      ? "Put the Worker on a route or a custom domain of your own zone."
      : `Take ${facts.host} out from behind Cloudflare Access, where the Cache API does not work.`;
  return fail("cache", `${found}, so only each isolate's memory caches.`, mend);
}

interface ObjectUse {
  /** What is lost without it. */
  loss: string;
  isNeeded?(config: Config): boolean;
  call(stub: never): unknown;
}

const QUOTA = { limit: 1000, periodMs: 1000, mitigationMs: 0 };

const USES: Record<keyof typeof OBJECT_BINDINGS, ObjectUse> = {
  // Counting writes a row, which is the quota that runs out first.
  RATE_LIMITS: {
    loss: "rate limits count in each isolate alone",
    call: (stub: RateLimiter) => stub.hit("doctor", QUOTA, { cost: 1, ask: true }),
  },
  KEYS: { loss: "a visitor may be challenged twice", call: (stub: KeyStore) => stub.secret("doctor") },
  PURGE_LOG: { loss: "purges and live changes fail", call: (stub: PurgeLog) => stub.read(0) },
  ANALYTICS: {
    loss: "the dashboard has no data",
    isNeeded: ({ analytics }) => analytics.enabled,
    call: (stub: AnalyticsStore) => stub.usage(),
  },
  UPPER_TIER: {
    loss: "every miss goes to the origin",
    isNeeded: ({ cache }) => cache.tiered !== "off",
    call: (stub: UpperTier) => stub.ping(),
  },
  TOPOLOGY: {
    loss: "the upper tier is not placed near the origin",
    isNeeded: ({ cache }) => cache.tiered === "smart",
    call: (stub: Topology) => stub.placements(),
  },
};

export async function checkObjects({ env }: Exchange, config: Config): Promise<Finding[]> {
  const needed = Object.entries(USES).filter(([, { isNeeded }]) => isNeeded?.(config) ?? true);
  const faults = await Promise.all(
    needed.map(async ([binding, { loss, call }]) => {
      const namespace = env[binding] as DurableObjectNamespace | undefined;
      const className = OBJECT_BINDINGS[binding as keyof typeof USES];
      const bind = `Bind ${binding} to the class ${className} in this environment of wrangler.toml, as \`merlon init\` does.`;
      if (!namespace) return fail("objects", `The Worker has no binding named ${binding}, so ${loss}.`, bind);
      try {
        // An object of its own, since the first call to one settles where in the world it lives.
        await withDeadline(Promise.resolve(call(namespace.getByName("doctor") as never)), DEADLINE_MS, "it");
        return [];
      } catch (error) {
        const cause = messageOf(error);
        const mend = !runtimeOf(env).metered
          ? "Check that the data folder can be written, and that its disk has room."
          : /exceeded/i.test(cause)
            ? "A daily quota is spent. It returns at midnight UTC; lower the [analytics] budget, or take the paid plan."
            : `${bind} If it is, see Cloudflare's status page.`;
        return fail("objects", `${binding} failed (${cause}), so ${loss}.`, mend);
      }
    }),
  );
  const failed = faults.flat();
  return failed.length > 0
    ? failed
    : [ok("objects", `All ${needed.length} kinds of Durable Object in use answer.`)];
}
