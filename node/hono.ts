// `merlon/hono` as Node resolves it.
import type { MiddlewareHandler } from "hono";
import { createHonoMiddleware, type MerlonOptions } from "../worker/exports/hono-middleware.ts";
import { NODE } from "./host.ts";

export { ConfigError } from "../worker/config/problems.ts";

export function merlon(options: MerlonOptions = {}): MiddlewareHandler {
  return createHonoMiddleware(options, NODE);
}
