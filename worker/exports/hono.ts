// `merlon/hono` in a Worker: the firewall for an app that has its own routes. It needs no bindings.
import type { MiddlewareHandler } from "hono";
import module from "../../wasm/pkg/engine.wasm";
import { createHonoMiddleware, type MerlonOptions } from "./hono-middleware.ts";

export { ConfigError } from "../config/problems.ts";
export type { Verdict } from "./middleware.ts";
export type { MerlonOptions };

/**
 * Compiles the rules at once, so call it at the top level. Throws a ConfigError.
 *
 * @example
 * app.use(merlon({ rules: [{ expression: 'http.request.uri.path eq "/admin"', action: "block" }] }));
 */
export function merlon(options: MerlonOptions = {}): MiddlewareHandler {
  return createHonoMiddleware(options, { module, runtime: "cloudflare" });
}
