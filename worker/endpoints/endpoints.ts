import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import type { Config } from "../config/schema.ts";
import { errorPage } from "../http/pages.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { isOwnPath, OWN_PREFIX } from "../pipeline/own-path.ts";
import type { RequestStep } from "../pipeline/runner.ts";
import { log, messageOf } from "../util/log.ts";
import { type Access, createGate, dropToken, hasTokens, isAdminOpen } from "./admin.ts";
import type { Context, Routes } from "./routes.ts";

const API_PREFIX = `${OWN_PREFIX}/api`;
/** These are POSTs only because their question needs a body. */
const QUESTIONS = [`${API_PREFIX}/rules/check`, `${API_PREFIX}/trace`];

export interface Mounts {
  /** Skip the firewall, so that no rule can hide the Worker's health or make a challenge unsolvable. */
  unfiltered: Routes[];
  /** Pass the firewall like any visitor's request. */
  filtered: Routes[];
  /** The dashboard's shell, which holds no data. It skips the firewall, so that a bad rule cannot lock the owner out. */
  shell: Routes[];
  /** Need a token, and with one skip the firewall. The read token may only GET. */
  api: Routes[];
}

export interface Endpoints {
  /** The pipeline's first step: it tells Merlon's own requests from the site's, and which of them skip the firewall. */
  admit: RequestStep;
  fetch(request: Request, exchange: Exchange): Promise<Response>;
  /** Every route under /_merlon/, from the router itself. */
  routes: readonly { method: string; path: string }[];
}

export function createEndpoints(config: Config, mounts: Mounts): Endpoints {
  const pathsOf = (groups: Routes[]) =>
    new Set(groups.flatMap(({ routes }) => routes.map(({ path }) => OWN_PREFIX + path)));
  const unfiltered = pathsOf(mounts.unfiltered);
  const shell = pathsOf(mounts.shell);
  const accessOf = createGate();

  const app = new Hono<Context>({ getPath: (_, options) => options?.env?.exchange.facts.path ?? "" });
  app.use(async (c, next) => {
    const { exchange } = c.env;
    c.set("exchange", exchange);
    return shell.has(exchange.facts.path) && !isAdminOpen(config, exchange) ? c.notFound() : next();
  });
  app.use(`${API_PREFIX}/*`, async (c, next) => {
    if (!isAdminOpen(config, c.var.exchange)) return c.notFound();
    const refused = refusalOf(await accessOf(c.var.exchange), c.var.exchange);
    if (refused) return refused;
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

  async function skipsFirewall(exchange: Exchange): Promise<boolean> {
    const { path } = exchange.facts;
    if (unfiltered.has(path)) return true;
    if (shell.has(path)) return isAdminOpen(config, exchange);
    if (!path.startsWith(`${API_PREFIX}/`) || !isAdminOpen(config, exchange)) return false;
    return (await accessOf(exchange)).role !== undefined;
  }

  return {
    routes: app.routes,

    admit(exchange) {
      const { facts, env } = exchange;
      if (isOwnPath(facts.path)) {
        exchange.own = true;
        return skipsFirewall(exchange).then((skips) => {
          if (skips) exchange.filtering = false;
        });
      }
      // The site's scripts must never run on the dashboard's origin.
      if (facts.host === config.admin.host) return notFound(exchange);
      return hasTokens(env) && facts.headers.has("authorization") ? dropToken(exchange) : undefined;
    },

    fetch: async (request, exchange) => app.fetch(request, { exchange }, exchange.ctx as ExecutionContext),
  };
}

function refusalOf({ role, waitMs }: Access, { facts }: Exchange): Response | undefined {
  const refuse = (status: number, error: string, headers = {}) =>
    Response.json({ error }, { status, headers: { ...headers, "cache-control": "no-store" } });
  if (waitMs) {
    const seconds = String(Math.ceil(waitMs / 1000));
    const error = `Too many wrong tokens came from this address. Try again in ${seconds} s, or from another.`;
    return refuse(429, error, { "retry-after": seconds });
  }
  if (!role)
    return refuse(401, "Send the admin token, or the read token, as `Authorization: Bearer TOKEN`.", {
      "www-authenticate": "Bearer",
    });
  const reads = facts.method === "GET" || facts.method === "HEAD" || QUESTIONS.includes(facts.path);
  if (role === "admin" || reads) return undefined;
  return refuse(403, "This is MERLON_READ_TOKEN, which changes nothing. Use MERLON_ADMIN_TOKEN.");
}

export function notFound({ facts }: Exchange): Response {
  return errorPage(facts, 404, "There is nothing at this address.");
}
