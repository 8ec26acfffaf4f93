import type { HeaderEdit } from "../http/header-edits.ts";
import type { CachePlan, Exchange } from "../pipeline/exchange.ts";
import { ALL_CODINGS, acceptedBy } from "./codings.ts";
import type { EntryHead } from "./entry.ts";
import { headerOf } from "./heads.ts";
import { type Lookup, withEdits } from "./lookup.ts";
import type { Origin } from "./origin.ts";
import type { PurgeSource } from "./purge/source.ts";
import type { Answer } from "./resolution.ts";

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

export function originUpstream(origin: Origin, purges: PurgeSource, clock: () => number): Upstream {
  return {
    header: origin.header,
    fetch({ exchange, plan, client }, whole, stale) {
      const stamp = purges.known.seq;
      if (!whole) return askOrigin(origin, exchange, plan, acceptedBy(exchange.facts).header, stamp, clock);
      const dropped = client.size > 0 ? PARTIAL_REQUEST : [...PARTIAL_REQUEST, ...CLIENT_DIRECTIVES];
      const edits = [...dropped.map(remove), ...validatorsOf(stale)];
      const get = { ...withEdits(exchange, edits), facts: { ...exchange.facts, method: "GET" } };
      return askOrigin(origin, get, plan, ALL_CODINGS, stamp, clock);
    },
  };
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
  return { response, requestTime, responseTime: clock(), stamp, failed: failure !== undefined };
}

/** The runtime cannot rebuild a response whose status is above 599, so that one keeps the origin's headers. */
export const isEditable = ({ status }: Response) => status <= 599;

function validatorsOf(stale: EntryHead | undefined): HeaderEdit[] {
  if (!stale || stale.status > 299) return [];
  const pairs = {
    "if-none-match": headerOf(stale, "etag"),
    "if-modified-since": headerOf(stale, "last-modified"),
  };
  return Object.entries(pairs).flatMap(([name, value]) => (value ? [{ operation: "set", name, value }] : []));
}
