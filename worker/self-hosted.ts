// The Worker as `merlon serve` runs it.
import { env as bound } from "cloudflare:workers";
import engine from "../wasm/pkg/engine.wasm";
import type { MerlonConfig } from "./config/schema.ts";
import { createEdge, type Extras } from "./edge.ts";
import * as objects from "./objects.ts";
import type { Env } from "./runtime.ts";
import { accessLine } from "./self-hosted/access-log.ts";
import { createLocator, openDatabase } from "./self-hosted/geoip.ts";
import { Handover } from "./self-hosted/handover.ts";
import { Metrics } from "./self-hosted/metrics.ts";
import { redirectToHttps } from "./self-hosted/redirect.ts";
import { withRemoteObjects } from "./self-hosted/remote-objects.ts";
import { geoipBinding, type ServeEnv, type Update } from "./self-hosted/wire.ts";
import { utf8 } from "./util/bytes.ts";
import { degraded } from "./util/log.ts";

// workerd has these, and its types leave them out.
declare const ReadableStream: { from(chunks: AsyncIterable<Uint8Array>): BodyInit };
declare const Buffer: { from(bytes: unknown): Uint8Array };

/** How long a process that has been replaced goes on counting the requests that it is still answering. */
const COUNT_FOR_MS = 60_000;

const env = withRemoteObjects({ ...bound } as ServeEnv);
const config = env.MERLON_CONFIG as MerlonConfig;
const { accessMark, metrics: hasMetrics, waits = false, hasTls = false, ports } = env.MERLON_SERVE ?? {};
const hooks = config.hooks === undefined ? undefined : (await import("merlon-hooks")).default;
const databases = (config.geoip?.files ?? []).map((_, index) =>
  openDatabase(Buffer.from(env[geoipBinding(index)])),
);
const metrics = hasMetrics ? new Metrics() : undefined;
const observe: Extras["observe"] =
  accessMark || metrics
    ? (request, response, exchange) => {
        metrics?.observe(response, exchange);
        if (accessMark) console.log(accessMark + accessLine(request, response, exchange));
      }
    : undefined;
const edge = createEdge(config, engine, hooks, undefined, {
  locate: databases.length > 0 ? createLocator(databases) : undefined,
  observe,
  api: metrics ? [metrics.routes()] : [],
});
const handover = new Handover(waits);

export default {
  fetch: (request, _, ctx) => handover.serve(request, () => edge.fetch(request, env, ctx)),
} satisfies ExportedHandler;

/** On the plain HTTP port of a server that has a certificate. */
export const redirect = {
  fetch: (request) =>
    handover.serve(request, () => {
      const response = redirectToHttps(request, ports ?? { https: 443, redirect: 80 });
      observe?.(request, response);
      return response;
    }),
} satisfies ExportedHandler;

/** On a private socket. */
export const control = {
  async fetch(request) {
    const token = request.headers.get("authorization");
    if (!token || token !== env.MERLON_CONTROL_TOKEN) return new Response(null, { status: 403 });
    if (request.url.endsWith("/retire")) return new Response(ReadableStream.from(retire(request)));
    if (request.url.endsWith("/update")) update(await request.json<Update>());
    // workerd drops background work when it is told to stop, so this comes first.
    else await edge.drain(env);
    return new Response(null, { status: 204 });
  },
} satisfies ExportedHandler;

function update({ open, counts, supervisor }: Update): void {
  if (metrics && counts) metrics.add(counts);
  if (metrics && supervisor) metrics.supervisor = supervisor;
  if (open) handover.open();
}

/** One call from start to end, since a workerd that is stopping takes no more. Each line is for the next process. */
async function* retire(request: Request): AsyncGenerator<Uint8Array> {
  const line = (news: Update) => utf8(`${JSON.stringify(news)}\n`);
  void edge.drain(env).catch((error) => degraded("analytics", error));
  await handover.pause(hasTls);
  yield line({});
  // The request's body ends once workerd has been told to stop.
  await request.arrayBuffer();
  await handover.retire();
  yield line({ open: true, counts: metrics?.take() });
  await edge.flush(env).catch((error) => degraded("analytics", error));
  if (!metrics) return;
  await handover.answered(COUNT_FOR_MS);
  yield line({ counts: metrics.take() });
}

export * from "./objects.ts";

export class UpperTier extends objects.UpperTier {
  constructor(ctx: DurableObjectState, _: Env) {
    super(ctx, env);
  }
}
