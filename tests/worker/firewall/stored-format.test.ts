import { evictAllDurableObjects, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, onTestFinished, test, vi } from "vitest";
import released from "../../fixtures/released-firewall.json";
import { edgeWith } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";

/** Replaces an object's tables with those that the first release wrote, and makes it open them anew. */
async function restore(stub, table, statements) {
  await runInDurableObject(stub, (_, { storage: { sql } }) => {
    for (const statement of [`DROP TABLE ${table}`, "DROP TABLE schema_version", ...statements])
      sql.exec(statement);
  });
  await evictAllDurableObjects();
}

const firstValueIn = (table, statements) =>
  statements.join().match(new RegExp(`INSERT INTO "${table}" VALUES\\(.*?'([0-9a-f]{32,})'`))[1];

test("a client that the first release limited is still limited, and no other is", async () => {
  captureLogs();
  vi.useFakeTimers({ toFake: ["Date"], now: released.writtenAt });
  onTestFinished(() => vi.useRealTimers());
  const edge = edgeWith({ rules: [released.rule] });
  const [shard] = firstValueIn("counters", released.RateLimiter);
  await restore(env.RATE_LIMITS.getByName(`${edge.site}:${shard}`), "counters", released.RateLimiter);
  const from = (ip) => edge.status("/limited", { ip });
  expect([await from("127.0.0.1"), await from("127.0.0.2")]).toEqual([429, 200]);
});

test("the challenge's key that the first release made is still the key", async () => {
  await restore(env.KEYS.getByName("released"), "keys", released.KeyStore);
  expect(await env.KEYS.getByName("released").secret("challenge")).toBe(
    firstValueIn("keys", released.KeyStore),
  );
});
