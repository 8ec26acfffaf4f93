// Sends a request through the Worker's own pipeline, up to the point where it would leave.
import type { Config } from "../config/schema.ts";
import { createFirewall } from "../firewall/firewall.ts";
import type { HeaderEdit } from "../http/header-edits.ts";
import { createArrivals, type RequestHead } from "../pipeline/arrival.ts";
import { type Exchange, NONE, newExchange } from "../pipeline/exchange.ts";
import { isOwnPath } from "../pipeline/own-path.ts";
import type { Policy } from "../policy/snapshot.ts";
import type { Env } from "../runtime.ts";
import type { Decision, Outcome, TracedRoute } from "./wire.ts";

export interface Pipeline {
  config: Config;
  policy: Policy;
  /** Whether one of Merlon's own endpoints answers ahead of the firewall. */
  skipsFirewall(exchange: Exchange): Promise<boolean>;
}

export interface OfflineRequest extends RequestHead {
  body?: Uint8Array | undefined;
  /** Unix milliseconds. Default: now. */
  time?: number | undefined;
  /** What the site answered. Default: 200 from the origin, with no headers. */
  response?: { status: number; headers?: Headers | undefined; cached?: boolean } | undefined;
}

export interface Run {
  decision: Decision;
  /** Absent when the request was refused on arrival. */
  exchange?: Exchange;
  /** Present when the request is allowed. */
  route?: TracedRoute | undefined;
  /** Whether it is for one of Merlon's own endpoints. */
  own?: boolean;
  /** Whether the firewall saw it. */
  filtered?: boolean;
  responseHeaderEdits: readonly HeaderEdit[];
}

export type Runner = (request: OfflineRequest) => Promise<Run>;

export const OUTCOMES: Outcome[] = ["allow", "block", "challenge", "rate-limit", "redirect", "refuse"];

/** With no bindings, the firewall counts in memory and touches no storage. */
const NO_BINDINGS: Env = Object.freeze({});
const ALLOW: Decision = { outcome: "allow" };

/**
 * A runner judges as enforce mode would, one request at a time.
 * Its rate-limit counters are its own, and last as long as it does.
 */
export function createRunner({ config, policy, skipsFirewall }: Pipeline): Runner {
  const arrive = createArrivals(config);
  const defaultRoute = { origin: config.origin, retry: true };
  const editsOf = policy.responseHeaderEdits;
  let responseHeaderEdits: readonly HeaderEdit[] = NONE;
  const noteEdits = (exchange: Exchange) => {
    responseHeaderEdits = editsOf?.(exchange) ?? NONE;
    return responseHeaderEdits;
  };
  const firewall = createFirewall(config, { ...policy, responseHeaderEdits: editsOf && noteEdits });

  return async (request) => {
    responseHeaderEdits = NONE;
    const arrival = arrive(request, NO_BINDINGS);
    if ("cause" in arrival) return { decision: refusal(arrival.status, arrival.cause), responseHeaderEdits };
    arrival.facts = { ...arrival.facts, now: request.time ?? arrival.facts.now };
    const background: Promise<unknown>[] = [];
    const exchange = newExchange(arrival, streamOf(request.body), defaultRoute, NO_BINDINGS, {
      waitUntil: (work) => background.push(work),
    });

    const own = isOwnPath(exchange.facts.path);
    if (own && (await skipsFirewall(exchange))) {
      return { decision: ALLOW, exchange, route: routeOf(exchange, own), own, responseHeaderEdits };
    }
    if (!own && exchange.facts.host === config.admin.host) {
      return {
        decision: refusal(404, "The admin host serves only /_merlon/."),
        exchange,
        responseHeaderEdits,
      };
    }

    let route: TracedRoute | undefined;
    const next = () => {
      route = routeOf(exchange, own);
      return standInForSite(exchange, request);
    };
    const response = await firewall.filter(exchange, { enforcing: true, own, next });
    await Promise.all(background);
    const decision = route ? ALLOW : decisionOf(exchange, response);
    return { decision, exchange, route, own, filtered: true, responseHeaderEdits };
  };
}

export const withQuery = (path: string, query: string) => (query === "" ? path : `${path}?${query}`);

function streamOf(bytes: Uint8Array | undefined): ReadableStream<Uint8Array> | null {
  return bytes?.length ? new Response(bytes).body : null;
}

function standInForSite({ report }: Exchange, { response }: OfflineRequest): Response {
  if (!response?.cached) report.origin = { pool: "", backend: "", ms: 0 };
  const { status = 200, headers } = response ?? {};
  // Logs also hold 101 and 0, which no Response can.
  return new Response(null, { status: status >= 200 && status <= 599 ? status : 200, headers });
}

function routeOf({ route, facts, query }: Exchange, own: boolean): TracedRoute {
  const path = withQuery(facts.path, query);
  if (own) return { origin: "merlon", path };
  const { origin = "site", hostHeader, host, port } = route;
  return { origin, path, hostHeader, host, port };
}

function decisionOf({ report }: Exchange, { status, headers }: Response): Decision {
  const event = report.events?.at(-1);
  if (event?.action === "block" || event?.action === "challenge") {
    const outcome = event.action === "block" && event.source === "rate-limit" ? "rate-limit" : event.action;
    return { outcome, status, rule: event.rule, reason: event.reason };
  }
  const rule = report.matched?.find(({ action }) => action === "redirect")?.id;
  const location = headers.get("location") ?? undefined;
  return rule !== undefined && status < 400
    ? { outcome: "redirect", status, rule, location }
    : refusal(status, "The firewall could not check this request.");
}

function refusal(status: number, reason: string): Decision {
  return { outcome: "refuse", status, reason };
}
