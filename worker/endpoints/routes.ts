import { Hono } from "hono";
import type { Exchange } from "../pipeline/exchange.ts";

/** Handlers read the normalised URL the client's address and the Worker's bindings from `c.var.exchange`, never from `c.req`. */
export interface Context {
  Bindings: { exchange: Exchange };
  Variables: { exchange: Exchange };
}

/** A group of routes, to be mounted under `/_merlon` or, behind the token, under `/_merlon/api`. */
export type Routes = Hono<Context>;
export const newRoutes = (): Routes => new Hono<Context>();
