import type { Mode } from "./config/overrides.ts";
import { watchOverrides } from "./config/overrides.ts";
import { parseConfig } from "./config/parse.ts";
import type { MerlonConfig } from "./config/schema.ts";
import { dropAdminToken } from "./endpoints/admin.ts";
import { notFound } from "./endpoints/endpoints.ts";
import { logEvents } from "./firewall/log-events.ts";
import { errorPage } from "./http/pages.ts";
import { assemble } from "./parts.ts";
import { createArrivals } from "./pipeline/arrival.ts";
import { type Exchange, newExchange } from "./pipeline/exchange.ts";
import { isLeftSending, linger } from "./pipeline/linger.ts";
import { isOwnPath } from "./pipeline/own-path.ts";
import { warnAboutDeployment } from "./policy/review.ts";
import { compilePolicy } from "./policy/snapshot.ts";
import type { Background, Env } from "./runtime.ts";
import type { Eventual } from "./util/eventual.ts";
import { degraded } from "./util/log.ts";

export interface Edge {
  fetch(request: Request, env: Env, ctx: Background): Promise<Response>;
  /** Stores the analytics that this isolate still holds. It happens by itself within seconds. */
  flush(env: Env): Promise<void>;
  /** For a shutdown: flushes now, and from now on before each response. */
  drain(env: Env): Promise<void>;
}

/** Compiles a config into a Worker. Call it at start-up: a bad config throws a ConfigError. */
export function createEdge(input: MerlonConfig, module: WebAssembly.Module): Edge {
  const config = parseConfig(input);
  const policy = compilePolicy(config, module);
  warnAboutDeployment(config, policy);
  const { firewall, cache, origins, endpoints, analytics } = assemble(config, policy, module);
  const arrive = createArrivals(config);
  const overrides = watchOverrides(config);
  let draining = false;

  async function fetch(request: Request, env: Env, ctx: Background): Promise<Response> {
    const arrival = arrive(request, env);
    if ("cause" in arrival) return errorPage(request, arrival.status, arrival.cause);
    const { mode, defaultRoute } = overrides(env);
    const exchange = newExchange(arrival, request.body, defaultRoute, env, ctx);

    const own = isOwnPath(arrival.facts.path);
    if (!own && env.MERLON_ADMIN_TOKEN && arrival.facts.headers.has("authorization"))
      await dropAdminToken(exchange);
    const answer = own ? serveOwn(request, exchange, mode) : serveSite(exchange, mode);
    const response = answer instanceof Promise ? await answer : answer;
    if (exchange.report.events) logEvents(exchange);
    if (!own || exchange.report.events) analytics.recordRequest(exchange, response);
    if (isLeftSending(exchange)) await linger(exchange);
    if (draining) await analytics.flush(env).catch((error) => degraded("analytics", error));
    return response;
  }

  async function serveOwn(request: Request, exchange: Exchange, mode: Mode): Promise<Response> {
    const next = () => endpoints.fetch(request, exchange);
    if (mode === "bypass" || (await endpoints.skipsFirewall(exchange))) return next();
    return firewall.filter(exchange, { enforcing: mode === "enforce", own: true, next });
  }

  function serveSite(exchange: Exchange, mode: Mode): Eventual<Response> {
    // The site's scripts must never run on the dashboard's origin.
    if (exchange.facts.host === config.admin.host) return notFound(exchange);
    if (mode !== "bypass")
      return firewall.filter(exchange, { enforcing: mode === "enforce", own: false, next: proxy });
    firewall.routeOnly(exchange);
    return proxy(exchange);
  }

  function proxy(exchange: Exchange): Eventual<Response> {
    if (exchange.route.origin === "none") return notFound(exchange);
    return exchange.cachePlan
      ? cache.serve(exchange, exchange.cachePlan)
      : origins.fetch(exchange).then(({ response }) => response);
  }

  function drain(env: Env): Promise<void> {
    draining = true;
    return analytics.flush(env);
  }

  return { fetch, flush: analytics.flush, drain };
}
