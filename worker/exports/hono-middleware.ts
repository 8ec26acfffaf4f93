// The pipeline with Hono's `next` as its terminal, in a Worker or under Node.

import type { Context, MiddlewareHandler } from "hono";
import { applyHeaderEdits } from "../http/header-edits.ts";
import { carrierOf } from "../http/resumed-body.ts";
import type { RequestHead } from "../pipeline/arrival.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import type { Background } from "../runtime.ts";
import { createMiddleware, type MiddlewareConfig, type MiddlewareHost, type Verdict } from "./middleware.ts";

export type MerlonOptions = MiddlewareConfig & {
  /** Called for each blocked request. Return a response to send it in place of Merlon's own. */
  // biome-ignore lint/suspicious/noConfusingVoidType: a callback that only logs returns nothing
  onBlock?: (c: Context, verdict: Verdict) => Response | void | Promise<Response | void>;
};

declare module "hono" {
  interface ContextVariableMap {
    merlon: Verdict;
  }
}

export function createHonoMiddleware(
  { onBlock, ...config }: MerlonOptions,
  host: MiddlewareHost,
): MiddlewareHandler {
  const { policy, open, run, passOn, settle } = createMiddleware(config, host);

  return async (c, next) => {
    const head = host.runtime === "node" ? headUnderNode(c) : c.req.raw;
    const carrier = carrierOf(c.req.raw);
    const exchange = open(head, await bodyOf(c), c.env, backgroundOf(c));
    if (exchange instanceof Response) return exchange;

    let handled: Promise<void> | undefined;
    const response = await run(exchange, async () => {
      c.set("merlon", passOn(exchange));
      c.req.raw = requestFor(c.req.raw, carrier, exchange);
      handled = next();
      // What the app throws is the app's own to handle, so it is thrown again below.
      await Promise.allSettled([handled]);
      // A fetched response's headers cannot be edited.
      if (policy.rewriteResponseHeaders && c.res.status !== 101) c.res = new Response(c.res.body, c.res);
      return c.res;
    });
    if (handled) {
      await handled;
      if (response !== c.res) c.res = response;
      return response;
    }
    const verdict = settle(exchange);
    c.set("merlon", verdict);
    return (verdict.blocked && (await onBlock?.(c, verdict))) || response;
  };
}

/** @hono/node-server hands over Node's own request, which knows the peer. */
function headUnderNode({ req: { raw }, env }: Context): RequestHead {
  const clientIp: string = env?.incoming?.socket?.remoteAddress ?? "";
  return { url: raw.url, method: raw.method, headers: raw.headers, cf: { clientIp } };
}

function backgroundOf(c: Context): Background {
  return {
    waitUntil(work) {
      try {
        c.executionCtx.waitUntil(work);
      } catch {
        // Hono throws where there is no such context, and there the work goes on by itself.
      }
    },
  };
}

/** An earlier middleware may have read the body, which Hono then keeps. */
async function bodyOf({ req }: Context): Promise<ReadableStream<Uint8Array> | null> {
  return req.raw.bodyUsed ? new Response(await req.arrayBuffer()).body : req.raw.body;
}

/** The request with its inspected bytes put back and its headers edited. */
function requestFor(
  request: Request,
  carrier: Request | undefined,
  { body, requestHeaderEdits }: Exchange,
): Request {
  if (body === request.body && requestHeaderEdits.length === 0) return request;
  const headers = new Headers(request.headers);
  applyHeaderEdits(headers, requestHeaderEdits);
  // No constructor takes a body for a GET, but one can copy a request that came with it.
  if (carrier) return new Request(carrier, { headers });
  // Under Node the request is only a likeness, which the constructor cannot copy, and a stream needs `duplex`.
  const { url, method, signal, redirect, cf } = request;
  const init = { method, headers, signal, redirect, cf, duplex: "half" };
  return new Request(url, (method === "GET" || method === "HEAD" ? init : { ...init, body }) as RequestInit);
}
