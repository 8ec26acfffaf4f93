import { applyOverrides } from "../config/overrides.ts";
import type { Config } from "../config/schema.ts";
import { RequestHeaders } from "../http/request-headers.ts";
import type { Origins, Probe } from "../origin/origins.ts";
import { type Exchange, newExchange } from "../pipeline/exchange.ts";
import { runtimeOf } from "../runtime.ts";
import { type Finding, fail, ok, warn } from "./wire.ts";

const CHECK = "origin";
/** Of the 50 subrequests that the free plan gives a request. */
const MAX_SERVERS = 40;
const BARE_ADDRESS = /^https?:\/\/(?:localhost|[\d.]+|\[.*\])(?:[:/]|$)/i;

const MENDS: [cause: RegExp, mend: string][] = [
  [/^status 52[123]/, "Start the server, and let Cloudflare's addresses through its firewall."],
  [/^status 52[56]/, "Give the server a valid certificate for this name, or lower the zone's SSL/TLS mode."],
  [/^status 530/, "Correct the name, give it a DNS record, or start its tunnel."],
  [/^status 508/, "Point `origin` at the server itself, not at the address that Merlon answers on."],
  [/^status 5/, "Read the server's own log."],
  [/^no answer/, "Check the server's load, and that no firewall drops Merlon's connections."],
  [/no binding named/, "Add that binding to this environment of wrangler.toml."],
  [/^the hook/, "Mend `onOriginRequest`."],
];

/** A request of Merlon's own, with none of the owner's headers, and so not their token. */
export function plainExchange(
  from: Exchange,
  method: string,
  path: string,
  origin: string | undefined,
): Exchange {
  const headers = new RequestHeaders(new Headers({ "user-agent": "Merlon doctor" }));
  const facts = { ...from.facts, method, headers, path, rawPath: path, query: "", rawQuery: "" };
  // Without `retry` it also stays out of the upper tier.
  return newExchange({ facts, viaTrustedProxy: false }, null, { origin, retry: false }, from.env, from.ctx);
}

/** Asks every server that the config can send a request to for its front page. */
export async function checkOrigins(
  exchange: Exchange,
  config: Config,
  probes: Origins["probes"],
): Promise<Finding[]> {
  const { facts, env } = exchange;
  const routed = config.routes.filter(({ enabled }) => enabled).map(({ origin }) => origin);
  const names = new Set([applyOverrides(config, env).defaultRoute.origin, ...routed]);
  names.delete("none");
  if (names.size === 0) return [ok(CHECK, 'It is "none", so there is no server to ask.')];
  // The zone's server is known by the site's host name. `merlon doctor` then asks it through the site.
  if (facts.host === config.admin.host && !env.ASSETS) names.delete(undefined);

  const all = [...names].flatMap((name) => probes(plainExchange(exchange, "HEAD", "/", name)));
  const findings = await Promise.all(all.slice(0, MAX_SERVERS).map((probe) => examine(probe, exchange)));
  if (all.length > MAX_SERVERS) {
    const found = `Only ${MAX_SERVERS} of ${all.length} servers were asked.`;
    findings.push(warn(CHECK, found, "See the rest under Origins in the dashboard."));
  }
  return findings;
}

async function examine({ backend, ask }: Probe, { env, facts }: Exchange): Promise<Finding> {
  const server = backend === "zone" ? `The server behind ${facts.host}` : backend;
  if (runtimeOf(env).hasZone && BARE_ADDRESS.test(backend))
    return fail(
      CHECK,
      `A Worker on Cloudflare cannot reach ${backend}.`,
      "Give the server a public host name, and use that.",
    );
  const started = Date.now();
  const answer = await ask();
  // A server that does not know HEAD has still answered.
  if (typeof answer === "number" && (answer < 500 || answer === 501))
    return ok(CHECK, `${server} answered ${answer} in ${Date.now() - started} ms.`);
  const cause = typeof answer === "number" ? `status ${answer}` : answer;
  const [, mend = "Start the server, or correct its URL in merlon.toml."] =
    MENDS.find(([kind]) => kind.test(cause)) ?? [];
  return fail(CHECK, `${server} failed (${cause}).`, mend);
}
