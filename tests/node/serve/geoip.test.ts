import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../../cli/config/load.ts";
import { placeIn } from "../../../worker/self-hosted/geoip.ts";
import { folderWith } from "../../support/cli.ts";
import { startOrigin } from "../../support/origin.ts";
import { rule } from "../../support/rules.ts";
import { serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";
import { mmdb } from "./mmdb.ts";

const inCountry = (iso_code) => ({ country: { iso_code, names: { en: "A name" } } });
const COUNTRIES = mmdb({
  "192.0.2.0/24": inCountry("DE"),
  "198.51.100.0/24": inCountry("BR"),
  "2001:db8::/32": inCountry("BR"),
});
const network = (number) => ({ autonomous_system_number: number, autonomous_system_organization: "Example" });
// An IPv4 file, whose 32.1.13.0/24 has the first bits of 2001:db8::.
const NETWORKS = mmdb(
  { "192.0.2.0/25": network(64500), "192.0.2.128/25": network(64501), "32.1.13.0/24": network(1) },
  4,
);

test("rules, hooks, reports and the log know where the forwarded client is, and a reload takes a new file", async () => {
  const origin = await startOrigin();
  onTestFinished(() => origin.close());
  const server = await serve(
    {
      origin: origin.url,
      hooks: "hooks.ts",
      trusted_proxies: ["127.0.0.1"],
      geoip: { files: ["country.mmdb", "asn.mmdb"] },
      rules: [
        rule("block", 'not ip.geoip.country in {"DE" "BR"}'),
        rule("block", "ip.src.asnum in {1 64501}"),
      ],
    },
    {
      args: ["--access-log", "access.log"],
      files: {
        "country.mmdb": COUNTRIES,
        "asn.mmdb": NETWORKS,
        "hooks.ts": "export default { onRequest: (_, { client }) => Response.json(client) }",
      },
    },
  );
  onTestFinished(() => server.stop());
  const from = async (address) => {
    const { status, body } = await server.raw("/", { headers: { "x-forwarded-for": address } });
    return status === 200 ? JSON.parse(body) : status;
  };
  expect(await from("192.0.2.1")).toEqual({ ip: "192.0.2.1", country: "DE", asn: 64500 });
  expect(await from("2001:db8::1")).toEqual({ ip: "2001:db8::1", country: "BR" });
  expect([await from("192.0.2.200"), await from("203.0.113.1")]).toEqual([403, 403]);

  const { rows } = await (await server.api("/analytics/firewall?group=network&country=DE")).json();
  expect(rows).toMatchObject([{ labels: { network: "AS64501 Example" }, count: 1 }]);
  const [line] = await until(() => readFileSync(join(server.site, "access.log"), "utf8").match(/.*\n/));
  expect(JSON.parse(line)).toMatchObject({ ClientIP: "192.0.2.1", ClientCountry: "de", ClientASN: 64500 });

  writeFileSync(join(server.site, "country.mmdb"), mmdb({ "203.0.113.0/24": inCountry("BR") }));
  await server.reload();
  expect([await from("192.0.2.1"), await from("203.0.113.1")]).toEqual([
    403,
    { ip: "203.0.113.1", country: "BR" },
  ]);
});

function check(bytes, expression, target = "serve") {
  const toml = `[geoip]\nfiles = ["geo.mmdb"]\n[[rules]]\naction = "block"\nexpression = '${expression}'`;
  const folder = folderWith({ "merlon.toml": toml, ...(bytes && { "geo.mmdb": bytes }) });
  return loadConfig(join(folder, "merlon.toml"), target).warnings;
}

test("a check knows which fields the files fill", () => {
  expect(check(COUNTRIES, 'ip.src.continent ne "EU" or not ip.src.is_in_european_union')).toEqual([]);
  expect(check(mmdb({ "2001:db8::/32": network(1) }), "ip.src.asnum ne 1")).toEqual([]);
  expect(() => check(COUNTRIES, "not ip.src.asnum eq 1")).toThrow(/:5: error: .*ip\.src\.asnum.*`\[geoip\]`/);
  expect(check(NETWORKS, 'ip.src.country eq "DE"')).toEqual([expect.stringContaining("never match")]);
  expect(check(undefined, 'ip.src.country eq "DE"', "cloudflare")).toEqual([]);
});

test.each([
  ["no such file", undefined],
  ["is compressed", gzipSync(COUNTRIES)],
  ["is not a MaxMind DB", "network,country\n192.0.2.0/24,DE"],
  ["is cut short", COUNTRIES.subarray(0, 500)],
  ["holds no country", mmdb({ "192.0.2.0/24": { is_anonymous: 1 } })],
])("a file that cannot serve is refused: %s", (cause, bytes) =>
  expect(() => check(bytes, "ssl")).toThrow(new RegExp(`merlon.toml:2: error: .*${cause}`)),
);

test.each([
  [
    {
      ...inCountry("US"),
      city: { names: { en: "Austin" } },
      subdivisions: [{ iso_code: "TX", names: { en: "Texas" } }],
      postal: { code: "78701" },
      location: { latitude: 30.27, longitude: -97.74, metro_code: 635, time_zone: "America/Chicago" },
    },
    {
      country: "US",
      continent: "NA",
      city: "Austin",
      region: "Texas",
      regionCode: "TX",
      postalCode: "78701",
      metroCode: "635",
      latitude: "30.27",
      longitude: "-97.74",
      timezone: "America/Chicago",
    },
  ],
  [
    { country: "France", country_code: "FR", asn: "AS64500", as_name: "Example" },
    { country: "FR", continent: "EU", isEUCountry: "1", asn: 64500, asOrganization: "Example" },
  ],
  [{ registered_country: { iso_code: "JP" } }, { country: "JP", continent: "AS" }],
  [{ country: "France", asn: "" }, {}],
])("a record is put as Cloudflare would put it (%#)", (record, place) =>
  expect(placeIn(record)).toEqual(place),
);
