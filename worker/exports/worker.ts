// The package's main export, for a Worker.

import { env } from "cloudflare:workers";
import engine from "../../wasm/pkg/engine.wasm";
import type { MerlonConfig } from "../config/schema.ts";
import { createEdge as createEdgeOn, type Edge } from "../edge.ts";
import type { Hooks } from "../pipeline/hooks.ts";
import type { Env } from "../runtime.ts";

export { ConfigError } from "../config/problems.ts";
export type { HookContext, RequestHookContext } from "../pipeline/hooks.ts";
export type { Edge, Env, Hooks, MerlonConfig };

/**
 * Compiles a config into a Worker. Call it at the top level, where a bad config fails the deploy.
 *
 * @example
 * export * from "merlon/objects";
 * export default createEdge({ origin: "https://origin.example.com" });
 */
export function createEdge<Bindings = Env>(config: MerlonConfig, hooks?: Hooks<Bindings>): Edge {
  return createEdgeOn(config, engine, hooks as Hooks | undefined, env as Env);
}
