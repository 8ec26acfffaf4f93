// Rules that read what the log does not record. They see it as missing, and may then match everyone or nobody.
import type { Pipeline } from "../../worker/trace/runner.ts";
import { addressSet, canonicalAddress } from "../../worker/util/address.ts";
import { someOf } from "../printable.ts";
import type { Detail, LoggedRequest } from "./entry.ts";

/** The first pattern that a field matches names its detail. */
const FIELDS_OF: [Detail, RegExp][] = [
  ["host", /^http\.host$|full_uri$/],
  ["address", /^ip\.src$/],
  ["time", /^http\.request\.timestamp/],
  ["network", /^ip\.src\.asnum/],
  ["location", /^ip\.src\./],
  ["user agent", /^http\.user_agent/],
  ["referer", /^http\.referer/],
  ["cookies", /^http\.cookie|^http\.request\.cookies/],
  ["headers", /^http\.request\.(?:headers|accepted_languages)/],
  ["body", /^http\.request\.body/],
  ["TLS details", /^cf\.tls_/],
  ["bot signals", /^cf\.(?:client\.bot|bot_management|verified_bot)/],
];

export function blindSpots({ config, policy }: Pipeline, recorded: ReadonlySet<Detail>): string[] {
  const readers = new Map<Detail, Set<string>>();
  const note = (detail: Detail | undefined, id: string) => {
    if (detail && !recorded.has(detail)) readers.set(detail, (readers.get(detail) ?? new Set()).add(id));
  };
  for (const { path, fields = [] } of policy.sources) {
    const [section, index] = path;
    const rule = section === "rules" || section === "routes" ? config[section][Number(index)] : undefined;
    if (!rule) continue;
    for (const field of fields) note(FIELDS_OF.find(([, pattern]) => pattern.test(field))?.[0], rule.id);
    if (!("ratelimit" in rule && rule.ratelimit)) continue;
    note("time", rule.id);
    if (rule.ratelimit.characteristics.includes("ip.src")) note("address", rule.id);
  }

  return [...readers].map(([detail, ids]) => {
    const advice = detail === "host" ? " Name it with --site." : "";
    return `The log does not record a request's ${detail}, so live results may differ for ${someOf([...ids])}.${advice}`;
  });
}

const isPrivate = addressSet([
  "10.0.0.0/8",
  "172.16.0.0/12",
  "192.168.0.0/16",
  "127.0.0.0/8",
  "::1",
  "fc00::/7",
]);

/** The peer, if it is a private address that names a client of its own. */
export function proxyOf({ headers, cf }: LoggedRequest): string | undefined {
  if (!headers.has("x-forwarded-for")) return undefined;
  const peer = canonicalAddress((cf as { clientIp: string }).clientIp);
  return peer && isPrivate(peer) ? peer : undefined;
}

/** Behind a load balancer that the config does not trust, every visitor has the balancer's address. */
export function proxyNote({ config }: Pipeline, proxy: string | undefined): string[] {
  if (!proxy || addressSet(config.trusted_proxies)(proxy)) return [];
  return [
    `Requests came through ${proxy}, and were judged by that address. To judge the clients in X-Forwarded-For, add it to \`trusted_proxies\`.`,
  ];
}
