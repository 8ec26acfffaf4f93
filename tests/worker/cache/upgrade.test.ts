import { afterEach, beforeEach, expect, test, vi } from "vitest";
import released from "../../fixtures/released-cache.json";
import { isolate } from "../../support/isolates.ts";

const APP = { fetch: async () => new Response("new") };
const upgraded = (variables) =>
  isolate({ ...released.config, site: "released", variables: { APP, ...variables } });

beforeEach(async () => {
  const cache = await caches.open("merlon");
  for (const [url, { headers, body }] of Object.entries(released.records))
    await cache.put(url, new Response(body, { headers }));
  vi.spyOn(Date, "now").mockReturnValue(released.writtenAt + 60_000);
});
afterEach(() => vi.restoreAllMocks());

test.each([
  ["/uploads/id-card.png", "new"],
  ["/gone.png", "new"],
  ["/varied.png", "new"],
  ["/named.png", "old"],
  ["/public.png", "old"],
  ["/avatar", "old"],
  ["/ruled/a.png", "old"],
  ["/stripped/a.png", "old"],
  ["/page", "old"],
])(
  "of the first release's copies, those that may be a visitor's own are not served: %s is %s",
  async (path, text) => {
    const edge = upgraded({ PURGE_LOG: undefined });
    expect([(await edge.get(path)).text, (await edge.get(path)).text]).toEqual([text, text]);
  },
);

test("a copy of the first release is purged by a tag that only this one reads", async () => {
  const purges = { seq: 5, floor: 0, records: [[5, "0 tag sport", null]] };
  const edge = upgraded({ PURGE_LOG: { getByName: () => ({ changesIn: async () => ({ purges }) }) } });
  expect([(await edge.get("/tagged")).text, (await edge.get("/page")).text]).toEqual(["new", "old"]);
});
