import { Hono } from "hono";
import type { Exchange } from "../pipeline/exchange.ts";
import type { Env } from "../runtime.ts";

/** Handlers read the normalised URL and the client's address from `c.var.exchange`, never from `c.req`. */
export interface Context {
  Bindings: Env;
  Variables: { exchange: Exchange };
}

/** A group of routes, to be mounted under `/_merlon` or, behind the token, under `/_merlon/api`. */
export type Routes = Hono<Context>;
export const newRoutes = (): Routes => new Hono<Context>();
