// Routes what is under /_merlon/, and keeps the dashboard and the API to those who may use them.
import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import type { Config } from "../config/schema.ts";
import { errorPage } from "../http/pages.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { OWN_PREFIX } from "../pipeline/own-path.ts";
import { log, messageOf } from "../util/log.ts";
import { type Access, createGate, isAdminOpen } from "./admin.ts";
import { notFound } from "./endpoints.ts";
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
  /** Needs a token, and with one skips the firewall. The read token may only GET. Only a good token loads it. */
  api(): Promise<Routes>;
}

export interface Router {
  skipsFirewall(exchange: Exchange): Promise<boolean>;
  fetch(request: Request, exchange: Exchange): Promise<Response>;
}

export function createRouter(config: Config, mounts: Mounts): Router {
  const pathsOf = (groups: Routes[]) =>
    new Set(groups.flatMap(({ routes }) => routes.map(({ path }) => OWN_PREFIX + path)));
  const unfiltered = pathsOf(mounts.unfiltered);
  const shell = pathsOf(mounts.shell);
  const accessOf = createGate();

  const app = newApp();
  app.use(async (c, next) =>
    shell.has(c.var.exchange.facts.path) && !isAdminOpen(config, c.var.exchange) ? c.notFound() : next(),
  );
  app.all(`${API_PREFIX}/*`, async (c) => {
    const { exchange } = c.var;
    if (!isAdminOpen(config, exchange)) return c.notFound();
    return refusalOf(await accessOf(exchange), exchange) ?? answer(await mounts.api(), c.req.raw, exchange);
  });
  for (const routes of [...mounts.unfiltered, ...mounts.filtered, ...mounts.shell]) {
    // Mounting would drop the slash from `/_merlon/`, which the page's relative links need.
    for (const { method, path, handler } of routes.routes) app.on(method, OWN_PREFIX + path, handler);
  }
  app.get(OWN_PREFIX, (c) =>
    isAdminOpen(config, c.var.exchange) ? c.redirect(`${OWN_PREFIX}/`) : c.notFound(),
  );

  return {
    async skipsFirewall(exchange) {
      const { path } = exchange.facts;
      if (unfiltered.has(path)) return true;
      if (shell.has(path)) return isAdminOpen(config, exchange);
      if (!path.startsWith(`${API_PREFIX}/`) || !isAdminOpen(config, exchange)) return false;
      return (await accessOf(exchange)).role !== undefined;
    },
    fetch: (request, exchange) => answer(app, request, exchange),
  };
}

/** These groups of routes, under /_merlon/api. It checks no token: the router does. */
export function apiOf(groups: Routes[]): Routes {
  const api = newApp().use(async (c, next) => {
    await next();
    c.header("cache-control", "no-store");
    c.header("x-content-type-options", "nosniff");
  });
  for (const routes of groups) api.route(API_PREFIX, routes);
  return api;
}

function newApp(): Routes {
  return new Hono<Context>({ getPath: (_, options) => options?.env?.exchange.facts.path ?? "" })
    .use((c, next) => {
      c.set("exchange", c.env.exchange);
      return next();
    })
    .notFound((c) => notFound(c.var.exchange))
    .onError((error, c) => {
      if (error instanceof HTTPException) return error.getResponse();
      log("endpoint-failed", { path: c.var.exchange.facts.path, cause: messageOf(error) });
      return errorPage(c.var.exchange.facts, 500, "Merlon could not answer. Its log has the cause.");
    });
}

const answer = async (app: Routes, request: Request, exchange: Exchange) =>
  app.fetch(request, { exchange }, exchange.ctx as ExecutionContext);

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
