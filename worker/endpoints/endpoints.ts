import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import type { Config } from "../config/schema.ts";
import { errorPage } from "../http/pages.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { OWN_PREFIX } from "../pipeline/own-path.ts";
import { log, messageOf } from "../util/log.ts";
import { hasAdminToken, isAdminOpen } from "./admin.ts";
import type { Context, Routes } from "./routes.ts";

const API_PREFIX = `${OWN_PREFIX}/api`;

export interface Mounts {
  /** Skip the firewall, so that no rule can hide the Worker's health or make a challenge unsolvable. */
  unfiltered: Routes[];
  /** Pass the firewall like any visitor's request. */
  filtered: Routes[];
  /** The dashboard's shell, which holds no data. It skips the firewall, so that a bad rule cannot lock the owner out. */
  shell: Routes[];
  /** Need the token, and with it skip the firewall. */
  api: Routes[];
}

export interface Endpoints {
  skipsFirewall(exchange: Exchange): Promise<boolean>;
  fetch(request: Request, exchange: Exchange): Promise<Response>;
  /** Every route under /_merlon/, from the router itself. */
  routes: readonly { method: string; path: string }[];
}

export function createEndpoints(config: Config, mounts: Mounts): Endpoints {
  const exchanges = new WeakMap<Request, Exchange>();
  const pathsOf = (groups: Routes[]) =>
    new Set(groups.flatMap(({ routes }) => routes.map(({ path }) => OWN_PREFIX + path)));
  const unfiltered = pathsOf(mounts.unfiltered);
  const shell = pathsOf(mounts.shell);

  const app = new Hono<Context>({ getPath: (request) => exchanges.get(request)?.facts.path ?? "" });
  app.use(async (c, next) => {
    const exchange = exchanges.get(c.req.raw) as Exchange;
    c.set("exchange", exchange);
    return shell.has(exchange.facts.path) && !isAdminOpen(config, exchange) ? c.notFound() : next();
  });
  app.use(`${API_PREFIX}/*`, async (c, next) => {
    if (!isAdminOpen(config, c.var.exchange)) return c.notFound();
    if (!(await hasAdminToken(config, c.var.exchange))) {
      const error = "Send the admin token as `Authorization: Bearer TOKEN`.";
      return c.json({ error }, 401, { "www-authenticate": "Bearer", "cache-control": "no-store" });
    }
    await next();
    c.header("cache-control", "no-store");
    c.header("x-content-type-options", "nosniff");
    return undefined;
  });
  for (const routes of mounts.api) app.route(API_PREFIX, routes);
  for (const routes of [...mounts.unfiltered, ...mounts.filtered, ...mounts.shell]) {
    // Mounting would drop the slash from `/_merlon/`, which the page's relative links need.
    for (const { method, path, handler } of routes.routes) app.on(method, OWN_PREFIX + path, handler);
  }
  app.get(OWN_PREFIX, (c) =>
    isAdminOpen(config, c.var.exchange) ? c.redirect(`${OWN_PREFIX}/`) : c.notFound(),
  );
  app.notFound((c) => notFound(c.var.exchange));
  app.onError((error, c) => {
    if (error instanceof HTTPException) return error.getResponse();
    log("endpoint-failed", { path: c.var.exchange.facts.path, cause: messageOf(error) });
    return errorPage(c.var.exchange.facts, 500, "Merlon could not answer. Its log has the cause.");
  });

  return {
    routes: app.routes,

    async skipsFirewall(exchange) {
      const { path } = exchange.facts;
      if (unfiltered.has(path)) return true;
      if (shell.has(path)) return isAdminOpen(config, exchange);
      return path.startsWith(`${API_PREFIX}/`) && hasAdminToken(config, exchange);
    },

    async fetch(request, exchange) {
      exchanges.set(request, exchange);
      return app.fetch(request, exchange.env, exchange.ctx as ExecutionContext);
    },
  };
}

export function notFound({ facts }: Exchange): Response {
  return errorPage(facts, 404, "There is nothing at this address.");
}
