// One request as a line of JSON, under the names of Cloudflare's `http_requests` log, which `merlon replay` reads.
import { declaredLength } from "../http/length.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { canonicalAddress } from "../util/address.ts";

const MAX_URL_LENGTH = 16 * 1024;
const MAX_HEADER_LENGTH = 2048;

/** A request that was answered before the pipeline has no exchange. */
export function accessLine(request: Request, response: Response, exchange?: Exchange): string {
  const { facts, report } = exchange ?? {};
  const now = Date.now();
  const header = (name: string) => request.headers.get(name)?.slice(0, MAX_HEADER_LENGTH) ?? "";
  const event = report?.events?.findLast(({ enforced }) => enforced) ?? report?.events?.at(-1);
  const [, scheme, target] = /^(https?):\/\/[^/]*(.*)/s.exec(request.url.slice(0, MAX_URL_LENGTH)) ?? [];
  return JSON.stringify({
    EdgeStartTimestamp: new Date(facts?.now ?? now).toISOString(),
    ClientIP: facts?.clientIp ?? canonicalAddress(String(request.cf?.clientIp)),
    ClientCountry: facts?.cf?.country?.toLowerCase(),
    ClientASN: facts?.cf?.asn,
    ClientRequestMethod: request.method,
    ClientRequestScheme: facts?.scheme ?? scheme,
    ClientRequestHost: facts?.authority ?? header("host"),
    ClientRequestURI: target || "/",
    ClientRequestUserAgent: header("user-agent"),
    ClientRequestReferer: header("referer"),
    EdgeResponseStatus: response.status,
    EdgeResponseBodyBytes: response.body ? (declaredLength(response.headers) ?? report?.bytes) : 0,
    EdgeTimeToFirstByteMs: now - (facts?.now ?? now),
    CacheCacheStatus: report?.cache?.outcome,
    OriginResponseHeaderReceiveDurationMs: report?.origin?.ms,
    SecurityAction: event && (event.enforced ? event.action : "log"),
    SecurityRuleID: event?.rule,
    RayID: report?.requestId,
  });
}
