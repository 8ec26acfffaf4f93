import { ALL_CODINGS, acceptedBy } from "../../http/codings.ts";
import { hasAssetExtension } from "../../http/content-types.ts";
import type { HeaderEdit } from "../../http/header-edits.ts";
import { isEditable } from "../../http/representation.ts";
import type { CachePlan, Exchange } from "../../pipeline/exchange.ts";
import { type EntryHead, headerOf } from "../entry.ts";
import { type Lookup, withEdits } from "../key.ts";
import { meansUnreachable } from "../policy/statuses.ts";
import type { Answer } from "../resolution.ts";

/** What the cache needs of the proxy behind it. */
export interface Origin {
  /** Never throws. `failure` is set when no server answered. */
  fetch(
    exchange: Exchange,
    options?: { acceptEncoding?: string; timeout?: number | undefined },
  ): Promise<{ response: Response; failure?: string | undefined }>;
  /** One header of a GET as the origin would get it. `name` is in lower case. */
  header(exchange: Exchange, name: string): string | null;
  /** Whether this proxy has already forwarded the request once. */
  isLoop(exchange: Exchange): boolean;
  /** The most milliseconds that `fetch` can take, retries included. */
  longestWait(exchange: Exchange, timeout: number | undefined): number;
}

/** Where a tier turns when it has no copy. */
export interface Upstream {
  /** `whole` asks for all of the response, unless it still matches `stale`; otherwise for what the client asked. */
  fetch(lookup: Lookup, whole: boolean, stale: EntryHead | undefined): Promise<Answer>;
  header: Origin["header"];
}

const remove = (name: string): HeaderEdit => ({ operation: "remove", name });

/** What asks for less than the whole response. */
export const PARTIAL_REQUEST = ["range", "if-range", "if-none-match", "if-modified-since"];
const CLIENT_DIRECTIVES = ["cache-control", "pragma"];

export function originUpstream(origin: Origin, clock: () => number): Upstream {
  function ask(lookup: Lookup, whole: boolean, stale: EntryHead | undefined, stamp: number): Promise<Answer> {
    const { exchange, plan, client } = lookup;
    if (!whole) return askOrigin(origin, exchange, plan, acceptedBy(exchange.facts).header, stamp, clock);
    const dropped = client.size > 0 ? PARTIAL_REQUEST : [...PARTIAL_REQUEST, ...CLIENT_DIRECTIVES];
    const edits = [...dropped.map(remove), ...validatorsOf(stale)];
    const get = { ...withEdits(exchange, edits), facts: { ...exchange.facts, method: "GET" } };
    return askOrigin(origin, get, plan, codingsToAskFor(lookup), stamp, clock);
  }

  return {
    header: origin.header,
    fetch(lookup, whole, stale) {
      const stamp = lookup.purges.stamp(lookup.exchange);
      return typeof stamp === "number"
        ? ask(lookup, whole, stale, stamp)
        : stamp.then((read) => ask(lookup, whole, stale, read));
    },
  };
}

/**
 * One copy serves every client, so it is asked for compressed. But a program may write back what it reads, and an
 * origin that compresses changes its ETag, so a program that does not ask for compression is not given it.
 */
function codingsToAskFor({ exchange: { facts } }: Lookup): string {
  const { codings, header } = acceptedBy(facts);
  return codings.length > 0 || hasAssetExtension(facts.path) ? ALL_CODINGS : header;
}

export async function askOrigin(
  origin: Origin,
  exchange: Exchange,
  { settings }: CachePlan,
  acceptEncoding: string,
  stamp: number,
  clock: () => number,
): Promise<Answer> {
  const requestTime = clock();
  const { response, failure } = await origin.fetch(exchange, {
    acceptEncoding,
    timeout: settings.read_timeout,
  });
  if (isEditable(response)) {
    if (settings.strip_set_cookie) response.headers.delete("set-cookie");
    if (settings.strip_etags) response.headers.delete("etag");
    if (settings.strip_last_modified) response.headers.delete("last-modified");
  }
  return {
    response,
    requestTime,
    responseTime: clock(),
    stamp,
    failed: failure !== undefined || meansUnreachable(response.status),
  };
}

function validatorsOf(stale: EntryHead | undefined): HeaderEdit[] {
  if (!stale || stale.status > 299) return [];
  const pairs = {
    "if-none-match": headerOf(stale, "etag"),
    "if-modified-since": headerOf(stale, "last-modified"),
  };
  return Object.entries(pairs).flatMap(([name, value]) => (value ? [{ operation: "set", name, value }] : []));
}
