import * as fc from "fast-check";
import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { keyedQuery } from "../../../worker/cache/key.ts";
import { expiryOf } from "../../../worker/cache/policy/freshness.ts";
import { storability } from "../../../worker/cache/policy/storability.ts";
import { purgesOf } from "../../../worker/cache/purge/records.ts";
import { Memory } from "../../../worker/cache/storage/memory.ts";
import { CENTRES, kilometres, REGIONS } from "../../../worker/cache/tiers/regions.ts";
import { place } from "../../../worker/cache/tiers/topology.ts";
import { selectorOf } from "../../../worker/cache/variance.ts";
import { cacheSchema, cacheSettingsSchema } from "../../../worker/config/cache.ts";
import { purgeRequestSchema } from "../../../worker/config/purge-request.ts";
import { isNotModified, rangeOf } from "../../../worker/http/conditionals.ts";
import { parseHttpDate } from "../../../worker/http/dates.ts";

const NOW = Date.UTC(2030, 0, 1);
const CONFIG = v.parse(cacheSchema, {});
const date = (seconds) => new Date(NOW + seconds * 1000).toUTCString();
const check = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: 300 });

/** The seconds that a response stays fresh, or why it is not stored. */
function freshFor(headers, status = 200) {
  const response = {
    status,
    headers: new Headers({ "content-type": "text/plain", etag: '"v"', ...headers }),
    requestTime: NOW,
    responseTime: NOW,
  };
  const terms = storability(response, { path: "/", authorised: false, hasCookies: () => false }, {}, CONFIG);
  return typeof terms === "string" ? terms : Math.max(0, Math.floor((expiryOf(terms) - NOW) / 1000));
}

test.each([
  [{ "cache-control": "max-age=60, s-maxage=10" }, 10],
  [{ "cache-control": 'x="max-age=99", MAX-AGE=60, max-age=5' }, 60],
  [{ "cache-control": "max-age=-1", expires: date(60) }, 0],
  [{ "cache-control": "max-age=99999999999" }, 2 ** 31],
  [{ "cache-control": "max-age=60, no-cache" }, 0],
  [{ "cache-control": "max-age=60, no-store, must-understand" }, 60],
  [{ "cache-control": "max-age=60", date: date(-41) }, 19],
  [{ "cache-control": "max-age=60", age: "20, 0" }, 40],
  [{ "cache-control": "max-age=60", age: "0, 20" }, 60],
  [{ "cache-control": "max-age=60", age: "20.0" }, 60],
  [{ "cache-control": "max-age=60", age: "-20" }, 60],
  [{ expires: date(1060), date: date(1000) }, 60],
  [{ expires: "0", "last-modified": date(-1000) }, 0],
  [{ "last-modified": date(-1000) }, 100],
  [{ "content-type": "font/woff2" }, 7200],
  [{ "content-type": "font/woff2", pragma: "no-cache" }, 0],
  [{}, "no-lifetime"],
  [{ "cdn-cache-control": "foo, max-age=600", "cache-control": "no-store" }, 600],
  [{ "cdn-cache-control": "max-age=1", "cache-control": "max-age=600" }, 1],
  [{ "cdn-cache-control": "max-age=0", expires: date(600) }, 0],
  [{ "cdn-cache-control": "max-age=600", age: "700" }, 0],
  [{ "cdn-cache-control": "no-cache", "cache-control": "max-age=600" }, 0],
  [{ "cdn-cache-control": "max-age=600, &&&", "cache-control": "no-store" }, "no-store"],
  [{ "cdn-cache-control": 'max-age="600"', "cache-control": "no-store" }, "no-store"],
  [{ "cdn-cache-control": "private, &&&", "cache-control": "max-age=600" }, "private"],
])("%j gives %s", (headers, expected) => {
  expect(freshFor(headers)).toBe(expected);
});

test("a date is read in its three forms and no other", () => {
  const forms = [
    "Sun, 06 Nov 1994 08:49:37 GMT",
    "Sunday, 06-Nov-94 08:49:37 GMT",
    "Sun Nov  6 08:49:37 1994",
  ];
  expect(forms.map(parseHttpDate)).toEqual(Array(3).fill(Date.UTC(1994, 10, 6, 8, 49, 37)));
  const others = [
    "0",
    "1994-11-06",
    "Sun, 06 Nov 1994 08:49:37 UTC",
    "Sun, 31 Nov 1994 08:49:37 GMT",
    "Sun, 06 Nov 1994 8:49:37 GMT",
  ];
  expect(others.map(parseHttpDate)).toEqual(Array(5).fill(undefined));
});

describe("garbage", () => {
  const pieces = [...'",;= \\*-%&?/:019a', "max-age", "bytes=", "W/", "q=", "GMT", "http://"];
  const garbage = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((parts) => parts.join(""));

  test("in a response's headers gives a lifetime or a reason", () => {
    const names = [
      "cache-control",
      "cdn-cache-control",
      "age",
      "date",
      "expires",
      "last-modified",
      "vary",
      "content-type",
    ];
    check(fc.dictionary(fc.constantFrom(...names), garbage), (headers) => !Number.isNaN(freshFor(headers)));
  });

  test("before `private` never hides it", () => {
    check(garbage, (text) => freshFor({ "cache-control": `max-age=60, ${text}, private` }) === "private");
  });

  test("in a request's headers gives a range inside the body, or none", () => {
    check(garbage, garbage, (range, other) => {
      const request = new Headers({ range: `bytes=${range}`, "if-none-match": other });
      const found = rangeOf(request, new Headers(), 100);
      expect(isNotModified(request, 200, new Headers({ etag: '"v"' }))).toBe(other.trim() === "*");
      expect(JSON.parse(selectorOf(["accept-language", "x"], () => other))).toHaveLength(2);
      return typeof found !== "object" || (found.start >= 0 && found.start < found.end && found.end <= 100);
    });
  });

  test("in a query is reshaped once and for all", () => {
    const key = { ignore_query_strings_order: true, custom_key: { query_string: { exclude: ["a"] } } };
    check(garbage, (query) => keyedQuery(keyedQuery(query, key), key) === keyedQuery(query, key));
  });

  test("in a purge is refused, or purges something", () => {
    check(fc.constantFrom("files", "prefixes", "hosts", "tags"), garbage, (kind, text) => {
      const request = v.safeParse(purgeRequestSchema, { [kind]: [text] });
      return !request.success || purgesOf(request.output).length > 0;
    });
  });
});

test("memory stays under its size, and keeps what is being used", () => {
  const memory = new Memory(100_000);
  const entry = { head: { headers: [], urls: [] }, body: new Uint8Array(8000), selector: "" };
  memory.put("hot", [], entry, 0);
  for (let n = 0; n < 100; n++) {
    expect(memory.get("hot")).toBeDefined();
    memory.put(`cold ${n}`, [], entry, 0);
    expect(memory.bytes).toBeLessThanOrEqual(100_000);
  }
  expect(memory.get("cold 0")).toBeUndefined();
});

describe("placing the upper tier", () => {
  const atLightSpeed = (site) =>
    Object.fromEntries(REGIONS.map((region) => [region, [kilometres(CENTRES[region], site) / 100]]));
  const everywhere = (ms) => Object.fromEntries(REGIONS.map((region) => [region, [ms]]));

  test("no single site, however quick its links, is taken for anycast", () => {
    const site = fc.record({
      latitude: fc.integer({ min: -60, max: 70 }),
      longitude: fc.integer({ min: -180, max: 180 }),
    });
    check(site, (point) => !place(atLightSpeed(point)).anycast);
  });

  test("an origin that is near two continents is anycast, unless one hint may have gone astray", () => {
    expect(place({ ...everywhere(200), weur: [5], oc: [8] }).anycast).toBe(true);
    expect(place({ ...everywhere(200), enam: [5], sam: [6] }).anycast).toBe(false);
  });

  test("the median ranks, and only a clear margin moves the primary", () => {
    const current = { primary: "weur", fallback: "eeur", anycast: false };
    expect(place({ weur: [20, 900, 20], eeur: [30, 1, 30] })).toEqual(current);
    expect(place({ weur: [30], eeur: [25] }, current)).toEqual(current);
    expect(place({ weur: [60], eeur: [25] }, current)).toMatchObject({ primary: "eeur", fallback: "weur" });
    expect(place({ enam: [90], eeur: [25] }, current)).toMatchObject({ primary: "eeur", fallback: "enam" });
  });
});

test.each([
  [{ cache_reserve: { eligible: true } }, "cache_reserve"],
  [{ origin_cache_control: false }, "origin_cache_control"],
  [{ cache_key: { custom_key: { host: { resolved: true } } } }, "resolved"],
])("a Cloudflare setting that cannot be honoured is refused by name: %j", (settings, name) => {
  expect(v.safeParse(cacheSettingsSchema, settings).issues[0].message).toContain(`cannot honour \`${name}`);
});
