// The Worker: the pipeline of phases.ts, ending in Merlon's own endpoints or in the cache and the origin.

import { parseConfig } from "./config/parse.ts";
import type { MerlonConfig } from "./config/schema.ts";
import { requireSecrets } from "./config/secrets.ts";
import { notFound } from "./endpoints/endpoints.ts";
import type { Routes } from "./endpoints/routes.ts";
import { Engine } from "./engine/engine.ts";
import { logEvents } from "./firewall/log-events.ts";
import { errorPage } from "./http/pages.ts";
import { carrierOf } from "./http/resumed-body.ts";
import { assemble } from "./parts.ts";
import { createPipeline } from "./phases.ts";
import type { Exchange } from "./pipeline/exchange.ts";
import { withWholeTexts } from "./pipeline/hook-bodies.ts";
import { compileHooks, type Hooks } from "./pipeline/hooks.ts";
import { isLeftSending, linger } from "./pipeline/linger.ts";
import { warnAboutDeployment } from "./policy/review.ts";
import { compilePolicy } from "./policy/snapshot.ts";
import type { Background, Env } from "./runtime.ts";
import { andThen, type Eventual } from "./util/eventual.ts";
import { degraded } from "./util/log.ts";

export interface Edge {
  fetch(request: Request, env: Env, ctx: Background): Promise<Response>;
  /** Stores the analytics that this isolate still holds. It happens by itself within seconds. */
  flush(env: Env): Promise<void>;
  /** For a shutdown: flushes now, and from now on before each response. */
  drain(env: Env): Promise<void>;
}

/** What `merlon serve` adds to the edge. */
export interface Extras {
  /** Says where the client is, before any phase runs. */
  locate?: ((exchange: Exchange) => void) | undefined;
  /** Sees every answer. A request that was refused on arrival has no exchange. */
  observe?: ((request: Request, response: Response, exchange?: Exchange) => void) | undefined;
  /** More routes under /_merlon/api. */
  api?: Routes[];
}

/** Compiles a config into a Worker. Call it at start-up: a bad config throws a ConfigError, as does a secret that `variables` lack. */
export function createEdge(
  input: MerlonConfig,
  module: WebAssembly.Module,
  ownersHooks?: Hooks,
  variables?: Env,
  { locate, observe, api }: Extras = {},
): Edge {
  const config = parseConfig(input);
  if (variables) requireSecrets(config, variables);
  const hooks = compileHooks(ownersHooks, config.hooks);
  const policy = compilePolicy(config, new Engine(module, config.waf.cache_bytes));
  warnAboutDeployment(policy);
  const { firewall, live, cache, origins, endpoints, analytics } = assemble(policy, module, hooks, api);
  const run = createPipeline(policy, { firewall, live: live?.steps, hooks, admit: endpoints.admit, record });
  const site = hooks?.onResponse ? withWholeTexts(proxy) : proxy;
  let draining = false;

  function answer(request: Request, env: Env, ctx: Background): Eventual<Response> {
    const carrier = carrierOf(request);
    const exchange = policy.open(request, request.body, env, ctx);
    if ("cause" in exchange) return observed(request, errorPage(request, exchange.status, exchange.cause));
    if (carrier) Object.assign(exchange, { carrier, bypassesCache: true });
    locate?.(exchange);
    const response = run(exchange, () =>
      exchange.own ? endpoints.fetch(request, exchange) : site(exchange),
    );
    return observe ? andThen(response, (ready) => observed(request, ready, exchange)) : response;
  }

  function observed(request: Request, response: Response, exchange?: Exchange): Response {
    observe?.(request, response, exchange);
    return response;
  }

  function proxy(exchange: Exchange): Eventual<Response> {
    if (exchange.route.origin === "none") return notFound(exchange);
    if (exchange.cachePlan) return cache.serve(exchange, exchange.cachePlan);
    return origins.fetch(exchange).then(({ response }) => response);
  }

  function record(exchange: Exchange, response: Response): Eventual<undefined> {
    const { own, report } = exchange;
    if (report.events) logEvents(exchange);
    if (!own || report.events) analytics.recordRequest(exchange, response);
    return draining || isLeftSending(exchange) ? finish(exchange) : undefined;
  }

  async function finish(exchange: Exchange): Promise<undefined> {
    if (isLeftSending(exchange)) await linger(exchange);
    if (draining) await analytics.flush(exchange.env).catch((error) => degraded("analytics", error));
  }

  function drain(env: Env): Promise<void> {
    draining = true;
    return analytics.flush(env);
  }

  // An async function would wrap the promise that it is given in another.
  const fetch: Edge["fetch"] = (request, env, ctx) => Promise.resolve(answer(request, env, ctx));
  return { fetch, flush: analytics.flush, drain };
}
