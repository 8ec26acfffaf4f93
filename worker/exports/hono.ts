// The firewall as Hono middleware, for a Worker that has its own app. It needs no bindings.
import type { Context, MiddlewareHandler } from "hono";
import engine from "../../wasm/pkg/engine.wasm";
import { parseConfig } from "../config/parse.ts";
import { ConfigError } from "../config/problems.ts";
import { Engine } from "../engine/engine.ts";
import { createFirewall } from "../firewall/firewall.ts";
import { logEvents } from "../firewall/log-events.ts";
import { applyHeaderEdits } from "../http/header-edits.ts";
import { errorPage } from "../http/pages.ts";
import { createPipeline } from "../phases.ts";
import type { Exchange } from "../pipeline/exchange.ts";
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
  // Hono routes on the path with its slashes as they came.
  const policy = compilePolicy(
    { ...config, merge_slashes: false },
    new Engine(engine, config.waf.cache_bytes),
  );
  warnAboutDeployment(policy);
  const run = createPipeline(policy, { firewall: createFirewall(config.challenge), vet });

  return async (c, next) => {
    const exchange = policy.open(c.req.raw, await bodyOf(c), c.env ?? {}, NO_BACKGROUND_WORK);
    if ("cause" in exchange) return errorPage(c.req.raw, exchange.status, exchange.cause);

    let handled: Promise<void> | undefined;
    const response = await run(exchange, async () => {
      settle(c, exchange);
      c.req.raw = requestFor(c.req.raw, exchange);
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
    const verdict = settle(c, exchange);
    return (verdict.blocked && (await onBlock?.(c, verdict))) || response;
  };
}

function vet({ facts, mode }: Exchange): Response | undefined {
  if (mode !== "enforce" || !PATH_MOVES.test(facts.rawPath)) return undefined;
  return errorPage(facts, 400, "The address holds a `..` segment or a backslash.");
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
