// The Worker as `merlon serve` runs it.
import { env } from "cloudflare:workers";
import engine from "../wasm/pkg/engine.wasm";
import type { MerlonConfig } from "./config/schema.ts";
import { createEdge } from "./edge.ts";
import type { Env } from "./http/env.ts";
import { degraded } from "./http/log.ts";

export * from "./objects.ts";

const edge = createEdge((env as { MERLON_CONFIG: MerlonConfig }).MERLON_CONFIG, engine);

let stopping = false;

export default {
  async fetch(request: Request, env: Env, ctx: ExecutionContext): Promise<Response> {
    const response = await edge.fetch(request, env, ctx);
    if (stopping) await edge.flush(env).catch((error) => degraded("analytics", error));
    return response;
  },
} satisfies ExportedHandler<Env>;

/** On a private socket. workerd drops background work when it is told to stop, so this is called first. */
export const control = {
  async fetch(request: Request, env: Env): Promise<Response> {
    if (request.headers.get("authorization") !== env.MERLON_CONTROL_TOKEN)
      return new Response(null, { status: 403 });
    stopping = true;
    await edge.flush(env);
    return new Response(null, { status: 204 });
  },
} satisfies ExportedHandler<Env>;
