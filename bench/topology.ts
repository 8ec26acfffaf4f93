import { degradedParts } from "../worker/util/log.ts";
import { seeded } from "./random.ts";
import type { BenchOptions, Section } from "./report.ts";
import { citiesNamed, DATA_CENTRES } from "./topology/cities.ts";
import { createWorld } from "./topology/world.ts";

const OBJECTS = 2000;
const CAPACITY = 500;
const TTL = 3600;
const HOURS = 2;

const ONE_SITE = citiesNamed("Frankfurt");
const CASES = [
  ["off", "One site", ONE_SITE],
  ["regional", "One site", ONE_SITE],
  ["smart", "One site", ONE_SITE],
  ["smart", "Anycast", citiesNamed("Frankfurt", "Ashburn", "San Jose", "Hong Kong", "Sydney")],
];

async function simulate(tiered: string, originSites, requests: number) {
  const world = createWorld({ tiered, originSites, dataCentres: DATA_CENTRES, ttl: TTL, capacity: CAPACITY });
  const random = seeded(1);
  const byShare = DATA_CENTRES.flatMap(({ share }, index) => Array(share).fill(index));
  for (let request = 0; request < requests; request++) {
    world.now += (HOURS * 3600_000) / requests;
    await world.visit(
      byShare[Math.floor(random.uniform() * byShare.length)],
      `/images/${random.zipf(OBJECTS)}.png`,
    );
  }
  if (degradedParts().size > 0) throw new Error(`a tier failed: ${JSON.stringify([...degradedParts()])}`);
  return world;
}

export async function run({ quick }: BenchOptions): Promise<Section> {
  const requests = quick ? 4000 : 20_000;
  const count = (number: number) => number.toLocaleString("en-US");
  const percent = (share: number) => `${(100 * share).toFixed(1)}%`;
  const rows = [];
  let untiered: number | undefined;
  for (const [tiered, origin, sites] of CASES) {
    const { originRequests, upperRequests, placement } = await simulate(tiered, sites, requests);
    untiered ??= originRequests;
    const chosen =
      tiered === "smart" && !placement.anycast
        ? `${placement.primary}, then ${placement.fallback}`
        : "nearest";
    const saved = percent(1 - originRequests / untiered);
    rows.push([
      tiered,
      origin,
      tiered === "off" ? "none" : chosen,
      count(originRequests),
      saved,
      percent(1 - originRequests / requests),
      count(upperRequests),
    ]);
  }
  return {
    title: "What the upper tier saves",
    method: `A simulation of ${DATA_CENTRES.length} data centres, each running Merlon's own cache code on a modelled store, clock and network.
Every setting gets the same ${count(requests)} requests over ${HOURS} hours, for ${count(OBJECTS)} objects with Zipf popularity and a lifetime of
${TTL} s. A data centre keeps ${CAPACITY} objects. The single origin is in Frankfurt, and round trips follow distance. Requests do not
overlap, so nothing here is owed to collapsing.`,
    tables: [
      {
        columns: [
          "`tiered`",
          "Origin",
          "Regions used",
          "Origin requests",
          "Saved",
          "Hit ratio",
          "Upper-tier requests",
        ],
        rows,
      },
    ],
  };
}
