// One request as a line of JSON, under the names of Cloudflare's `http_requests` log, which `merlon replay` reads.
import { declaredLength } from "../http/length.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { canonicalAddress } from "../util/address.ts";

const MAX_URL_LENGTH = 16 * 1024;
const MAX_HEADER_LENGTH = 2048;

/** How the name of a parameter that holds a credential ends. */
const SECRET_ENDING =
  "token|secret|pass(?:word|wd|phrase)|signature|credential|authorization|(?:api|access|secret|private)[-_]?key|sess(?:ion)?[-_]?id";
/** These end ordinary words too, such as "compass", so they count only as whole words. */
const SECRET_WORD = "pass|pwd|sig|jwt|auth|otp";
const SECRET_PARAMETER = new RegExp(
  String.raw`((?:${SECRET_ENDING}|(?<![a-z])(?:${SECRET_WORD}))(?:\d|[-_]confirmation)?(?:\]|%5d)?=)[^&#]+`,
  "gi",
);

/** Logs are copied and kept where credentials should not be. */
function withoutSecrets(url: string): string {
  const [, path = "", query = ""] = /^([^?#]*)(.*)/s.exec(url) ?? [];
  return path.replace(/^(https?:\/\/)[^/]*@/i, "$1") + query.replace(SECRET_PARAMETER, "$1REDACTED");
}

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
    ClientRequestURI: withoutSecrets(target || "/"),
    ClientRequestUserAgent: header("user-agent"),
    ClientRequestReferer: withoutSecrets(header("referer")),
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
