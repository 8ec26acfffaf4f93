// The Worker as `merlon serve` runs it.
import { env } from "cloudflare:workers";
import engine from "../wasm/pkg/engine.wasm";
import type { MerlonConfig } from "./config/schema.ts";
import { createEdge } from "./edge.ts";
import type { Env } from "./runtime.ts";

export * from "./objects.ts";

const config = (env as { MERLON_CONFIG: MerlonConfig }).MERLON_CONFIG;
const hooks = config.hooks === undefined ? undefined : (await import("merlon-hooks")).default;
const edge = createEdge(config, engine, hooks);

export default { fetch: edge.fetch } satisfies ExportedHandler<Env>;

/** On a private socket. workerd drops background work when it is told to stop, so this is called first. */
export const control = {
  async fetch(request: Request, env: Env): Promise<Response> {
    if (request.headers.get("authorization") !== env.MERLON_CONTROL_TOKEN)
      return new Response(null, { status: 403 });
    await edge.drain(env);
    return new Response(null, { status: 204 });
  },
} satisfies ExportedHandler<Env>;
