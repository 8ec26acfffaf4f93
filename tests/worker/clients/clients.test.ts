// As on Cloudflare: several isolates, networks, Analytics Engine, and the shards' own alarms.
import { runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, onTestFinished, test, vi } from "vitest";
import { SHARDS } from "../../../worker/analytics/budget.ts";
import { HOUR } from "../../../worker/analytics/time.ts";
import { recordingEdge } from "../analytics/support.ts";

const CONFIG = {
  clients: { enabled: true, retention_hours: 2 },
  rules: [{ expression: 'http.request.uri.path eq "/admin"', action: "block" }],
};
const shards = () => Array.from({ length: SHARDS }, (_, index) => env.ANALYTICS.getByName(`shard-${index}`));

async function stored() {
  const dump = (_, { storage }) =>
    ["journal", "events", "clients"].map((table) => storage.sql.exec(`SELECT * FROM ${table}`).toArray());
  return JSON.stringify(await Promise.all(shards().map((shard) => runInDurableObject(shard, dump))));
}

test("clients add up over isolates and shards, reach no other store, and expire with no traffic", async () => {
  const writeDataPoint = vi.fn();
  const sites = Array.from({ length: 8 }, () =>
    recordingEdge(CONFIG, { ANALYTICS_ENGINE: { writeDataPoint } }),
  );
  for (const [index, site] of sites.entries()) {
    for (const path of ["/", "/admin"])
      await site.status(path, { ip: `198.51.100.${index}`, cf: { asn: 64500, asOrganization: "Example" } });
    await site.edge.flush(site.env);
  }
  const [site] = sites;
  const clients = async (query) => (await (await site.get(`/clients?${query}`)).json()).clients;
  expect(await clients("group=network")).toMatchObject([
    { client: "AS64500 Example", requests: 16, blocked: 8 },
  ]);
  expect(JSON.stringify(writeDataPoint.mock.calls)).toContain("/admin");
  expect(JSON.stringify(writeDataPoint.mock.calls)).not.toContain("198.51.100.");
  expect((await site.api("/events")).events).toMatchObject([{ address: "198.51.100.0" }]);

  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 2 * HOUR + 1000 });
  onTestFinished(() => vi.useRealTimers());
  expect(await clients("from=-1d")).toEqual([]);
  const { events } = await site.api("/events");
  expect(events.map(({ path, address }) => [path, address])).toEqual([["/admin", undefined]]);
  expect(await stored()).toContain("198.51.100.");
  const alarms = await Promise.all(
    shards().map((shard) => runInDurableObject(shard, (_, { storage }) => storage.getAlarm())),
  );
  expect(Math.max(...alarms)).toBeLessThan(Date.now());
  for (const shard of shards()) await runDurableObjectAlarm(shard);
  expect(await stored()).not.toContain("198.51.100.");
  expect(await stored()).toContain(events[0].requestId);
});
