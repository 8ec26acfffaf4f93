// The firewall as Hono middleware, for a Worker that has its own app. It needs no bindings.
import type { Context, MiddlewareHandler } from "hono";
import engine from "../../wasm/pkg/engine.wasm";
import { watchOverrides } from "../config/overrides.ts";
import { parseConfig } from "../config/parse.ts";
import { ConfigError } from "../config/problems.ts";
import { createFirewall } from "../firewall/firewall.ts";
import { logEvents } from "../firewall/log-events.ts";
import { applyHeaderEdits } from "../http/header-edits.ts";
import { errorPage } from "../http/pages.ts";
import { createArrivals } from "../pipeline/arrival.ts";
import { type Exchange, newExchange } from "../pipeline/exchange.ts";
import type { AttackScore } from "../pipeline/facts.ts";
import type { FirewallEvent } from "../pipeline/report.ts";
import { warnAboutDeployment } from "../policy/review.ts";
import { compilePolicy } from "../policy/snapshot.ts";
import { type MiddlewareConfig, unsupportedSettings } from "./hono-settings.ts";

export { ConfigError };

export interface Verdict {
  /** Whether the request was turned away. In observe mode it never is, and `events` says what would have been. */
  blocked: boolean;
  /** Absent with `waf.action = "off"` unless a rule reads it. */
  score: AttackScore | undefined;
  events: readonly FirewallEvent[];
  /** The id on the block page and in the log, if there was an event. */
  requestId: string | undefined;
}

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

/** Hono has routed on the path as sent, so one that normalising would move cannot be judged. */
const PATH_MOVES = /\\|(?:\/|%2f|%5c)(?:\.|%2e){2}(?:$|\/|%2f|%5c)/i;
const NO_BACKGROUND_WORK = { waitUntil() {} };

/**
 * Compiles the rules at once, so call it at the top level. Throws a ConfigError.
 *
 * @example
 * app.use(merlon({ rules: [{ expression: 'http.request.uri.path eq "/admin"', action: "block" }] }));
 */
export function merlon({ onBlock, ...input }: MerlonOptions = {}): MiddlewareHandler {
  const config = parseConfig(input);
  const problems = unsupportedSettings(input, config);
  if (problems.length > 0) throw new ConfigError(problems);
  const policy = compilePolicy(config, engine);
  warnAboutDeployment(config, policy);
  const firewall = createFirewall(config, policy);
  const arrive = createArrivals({ ...config, merge_slashes: false });
  const overrides = watchOverrides(config);

  return async (c, next) => {
    const env = c.env ?? {};
    const { mode, defaultRoute } = overrides(env);
    if (mode === "bypass") {
      c.set("merlon", { blocked: false, score: undefined, events: [], requestId: undefined });
      return next();
    }
    const arrival = arrive(c.req.raw, env);
    if ("cause" in arrival) return errorPage(c.req.raw, arrival.status, arrival.cause);
    if (mode === "enforce" && PATH_MOVES.test(arrival.facts.rawPath)) {
      return errorPage(c.req.raw, 400, "The address holds a `..` segment or a backslash.");
    }
    const exchange = newExchange(arrival, await bodyOf(c), defaultRoute, env, NO_BACKGROUND_WORK);

    let passed = false;
    const response = await firewall.filter(exchange, {
      enforcing: mode === "enforce",
      own: false,
      async next() {
        passed = true;
        settle(c, exchange);
        c.req.raw = requestFor(c.req.raw, exchange);
        await next();
        // A fetched response's headers cannot be edited.
        if (policy.responseHeaderEdits && c.res.status !== 101) c.res = new Response(c.res.body, c.res);
        return c.res;
      },
    });
    if (passed) return response;
    const verdict = settle(c, exchange);
    return (verdict.blocked && (await onBlock?.(c, verdict))) || response;
  };
}

/** An earlier middleware may have read the body, which Hono then keeps. */
async function bodyOf({ req }: Context): Promise<ReadableStream<Uint8Array> | null> {
  return req.raw.bodyUsed ? new Response(await req.arrayBuffer()).body : req.raw.body;
}

function settle(c: Context, exchange: Exchange): Verdict {
  const { events = [], requestId } = exchange.report;
  const blocked = events.some(({ action, enforced }) => action === "block" && enforced);
  const verdict = { blocked, score: exchange.facts.score, events, requestId };
  logEvents(exchange);
  c.set("merlon", verdict);
  return verdict;
}

/** The request with its inspected bytes put back and its headers edited. */
function requestFor(request: Request, { body, requestHeaderEdits }: Exchange): Request {
  if (body === request.body && requestHeaderEdits.length === 0) return request;
  const headers = new Headers(request.headers);
  applyHeaderEdits(headers, requestHeaderEdits);
  return new Request(request, { body, headers });
}
