// The package's main export, for a Worker.
import engine from "../../wasm/pkg/engine.wasm";
import type { MerlonConfig } from "../config/schema.ts";
import { createEdge as createEdgeOn, type Edge } from "../edge.ts";

export { ConfigError } from "../config/problems.ts";
export type { Env } from "../runtime.ts";
export type { Edge, MerlonConfig };

/**
 * Compiles a config into a Worker. Call it at the top level, where a bad config fails the deploy.
 *
 * @example
 * export * from "merlon/objects";
 * export default createEdge({ origin: "https://origin.example.com" });
 */
export function createEdge(config: MerlonConfig): Edge {
  return createEdgeOn(config, engine);
}
