// Sends a request through the Worker's own pipeline, up to the point where it would leave.

import type { Config } from "../config/schema.ts";
import { standInSecrets } from "../config/secrets.ts";
import { createFirewall } from "../firewall/firewall.ts";
import type { HeaderEdit } from "../http/header-edits.ts";
import { withQuery } from "../http/url.ts";
import type { Live } from "../live/live.ts";
import { createPipeline, type Host } from "../phases.ts";
import type { RequestHead } from "../pipeline/arrival.ts";
import { type Exchange, NONE } from "../pipeline/exchange.ts";
import type { Policy } from "../policy/snapshot.ts";
import type { Env } from "../runtime.ts";
import type { Decision, Outcome, TracedRoute } from "./wire.ts";

export interface Pipeline extends Pick<Host, "admit" | "hooks"> {
  config: Config;
  policy: Policy;
  /** Only the running Worker has live changes. */
  live?: Live | undefined;
  /** The variables that hooks may read. Default: none. */
  variables?: Env | undefined;
}

export interface OfflineRequest extends RequestHead {
  body?: Uint8Array | undefined;
  /** What the site answered. Default: 200 from the origin, with no headers. */
  response?: { status: number; headers?: Headers | undefined; cached?: boolean } | undefined;
}

export interface Run {
  decision: Decision;
  /** Absent when the request was refused on arrival. */
  exchange?: Exchange;
  /** Present when the request is allowed. */
  route?: TracedRoute | undefined;
  responseHeaderEdits: readonly HeaderEdit[];
}

export type Runner = (request: OfflineRequest) => Promise<Run>;

export const OUTCOMES: Outcome[] = [
  "allow",
  "block",
  "challenge",
  "rate-limit",
  "redirect",
  "respond",
  "refuse",
];

const ALLOW: Decision = { outcome: "allow" };

/**
 * A runner judges as enforce mode would, unless a `set_config` rule says otherwise.
 * Its rate-limit counters are its own, and last as long as it does.
 */
export function createRunner({ config, policy, live, admit, hooks, variables }: Pipeline): Runner {
  // With no bindings, the firewall counts in memory and touches no storage.
  const env = Object.freeze({ ...variables, ...standInSecrets(config) });
  const run = createPipeline(policy, {
    firewall: createFirewall(config.challenge),
    live: live?.dryRun,
    admit,
    hooks,
  });

  return async (request) => {
    const background: Promise<unknown>[] = [];
    const exchange = policy.open(request, streamOf(request.body), env, {
      waitUntil: (work) => background.push(work),
    });
    if ("cause" in exchange)
      return { decision: refusal(exchange.status, exchange.cause), responseHeaderEdits: NONE };
    exchange.mode = "enforce";

    let route: TracedRoute | undefined;
    const response = await run(exchange, () => {
      route = routeOf(exchange);
      return standInForSite(exchange, request);
    });
    await Promise.all(background);
    const decision = decisionOf(exchange, response);
    const { responseHeaderEdits } = exchange;
    return { decision, exchange, route: decision === ALLOW ? route : undefined, responseHeaderEdits };
  };
}

function streamOf(bytes: Uint8Array | undefined): ReadableStream<Uint8Array> | null {
  return bytes?.length ? new Response(bytes).body : null;
}

function standInForSite({ report }: Exchange, { response }: OfflineRequest): Response {
  if (!response?.cached) report.origin = { pool: "", backend: "", ms: 0 };
  const { status = 200, headers } = response ?? {};
  // Logs also hold 101 and 0, which no Response can.
  return new Response(null, { status: status >= 200 && status <= 599 ? status : 200, headers });
}

function routeOf({ route, facts, query, own }: Exchange): TracedRoute {
  const path = withQuery(facts.path, query);
  if (own) return { origin: "merlon", path };
  const { origin = "site", hostHeader, host, port } = route;
  return { origin, path, hostHeader, host, port };
}

function decisionOf({ report, answeredBy }: Exchange, { status, headers }: Response): Decision {
  if (answeredBy?.name === "terminal") return ALLOW;
  const event = ["bans", "firewall-actions"].includes(answeredBy?.name ?? "")
    ? report.events?.at(-1)
    : undefined;
  if (event?.action === "block" || event?.action === "challenge") {
    const outcome = event.action === "block" && event.source === "rate-limit" ? "rate-limit" : event.action;
    return { outcome, status, rule: event.rule, reason: event.reason };
  }
  const location = headers.get("location") ?? undefined;
  if (answeredBy?.answers === "rule") {
    const outcome = answeredBy.name === "respond" ? "respond" : "redirect";
    return { outcome, status, rule: report.matched?.find(({ action }) => action === outcome)?.id, location };
  }
  if (answeredBy?.name === "onRequest")
    return { outcome: "respond", status, reason: "Your onRequest hook answered.", location };
  if (answeredBy?.name === "admin") return refusal(status, "The admin host serves only /_merlon/.");
  return refusal(status, status === 500 ? "A hook failed." : "The firewall could not check this request.");
}

function refusal(status: number, reason: string): Decision {
  return { outcome: "refuse", status, reason };
}
