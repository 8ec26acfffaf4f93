// What the middleware for every framework shares: the settings that it takes, the pipeline, and the verdict.

import { parseConfig } from "../config/parse.ts";
import { ConfigError, type ConfigProblem } from "../config/problems.ts";
import { PHASES, type Rule } from "../config/rules.ts";
import { type Config, configSchema, type MerlonConfig } from "../config/schema.ts";
import { requireSecrets, secretsOf } from "../config/secrets.ts";
import { suggest } from "../config/suggest.ts";
import { Engine } from "../engine/engine.ts";
import { createFirewall } from "../firewall/firewall.ts";
import { logEvents } from "../firewall/log-events.ts";
import { errorPage } from "../http/pages.ts";
import { createPipeline } from "../phases.ts";
import type { RequestHead } from "../pipeline/arrival.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import type { AttackScore } from "../pipeline/facts.ts";
import type { FirewallEvent } from "../pipeline/report.ts";
import { warnAboutDeployment } from "../policy/review.ts";
import { compilePolicy } from "../policy/snapshot.ts";
import type { Background, Env } from "../runtime.ts";

const SUPPORTED = [
  "mode",
  "on_error",
  "contact",
  "trusted_proxies",
  "platform",
  "waf",
  "lists",
  "rules",
  "pages",
] as const;
const HINT = "Use `createEdge` for that.";

export type MiddlewareConfig = Pick<MerlonConfig, (typeof SUPPORTED)[number]>;

export interface Verdict {
  /** Whether the request was turned away. In observe mode it never is, and `events` says what would have been. */
  blocked: boolean;
  /** Absent with `waf.action = "off"` unless a rule reads it. */
  score: AttackScore | undefined;
  events: readonly FirewallEvent[];
  /** The id on the block page and in the log, if there was an event. */
  requestId: string | undefined;
}

export interface MiddlewareHost {
  module: WebAssembly.Module;
  runtime: "cloudflare" | "node";
  /** The process's environment. Absent in a Worker, where each request brings its own. */
  variables?: Record<string, string | undefined>;
}

/** The app routes on the path as sent, so one that normalising would move cannot be judged. */
const PATH_MOVES = /\\|(?:\/|%2f|%5c)(?:\.|%2e){2}(?:$|\/|%2f|%5c)/i;

/** Compiles the rules at once. Throws a ConfigError. */
export function createMiddleware(input: MiddlewareConfig, { module, runtime, variables }: MiddlewareHost) {
  const strays = unsupportedKeys(input);
  if (strays.length > 0) throw new ConfigError(strays);
  const config = parseConfig(input);
  const problems = unsupportedSettings(config);
  if (problems.length > 0) throw new ConfigError(problems);
  // The app routes on the path with its slashes as they came.
  const policy = compilePolicy(
    { ...config, merge_slashes: false },
    new Engine(module, config.waf.cache_bytes),
  );
  warnAboutDeployment(policy, runtime);
  const fixedEnv = variables && envFrom(variables, config);

  return {
    policy,
    run: createPipeline(policy, { firewall: createFirewall(config.challenge), vet }),
    settle,

    /** The request's exchange, or the answer to one that cannot be served. */
    open(
      head: RequestHead,
      body: Exchange["body"],
      env: Env | undefined,
      ctx: Background,
    ): Exchange | Response {
      const exchange = policy.open(head, body, fixedEnv ?? env ?? {}, ctx);
      return "cause" in exchange ? errorPage(head, exchange.status, exchange.cause) : exchange;
    },

    /** Call it as the request goes on to the app, which is the origin that a rate limit's `requests_to_origin` means. */
    passOn(exchange: Exchange): Verdict {
      exchange.report.origin = { pool: "app", backend: "app", ms: 0 };
      return settle(exchange);
    },
  };
}

/** Only what Merlon reads, so that no variable can pass for a binding. */
function envFrom(variables: Record<string, string | undefined>, config: Config): Env {
  const secrets = Object.fromEntries(secretsOf(config).map(({ name }) => [name, variables[name]]));
  requireSecrets(config, secrets);
  return { ...secrets, MERLON_MODE: variables.MERLON_MODE, MERLON_RUNTIME: "node" };
}

function vet({ facts, mode }: Exchange): Response | undefined {
  if (mode !== "enforce" || !PATH_MOVES.test(facts.rawPath)) return undefined;
  return errorPage(facts, 400, "The address holds a `..` segment or a backslash.");
}

/** Logs the firewall's events, and says what it made of the request. */
function settle(exchange: Exchange): Verdict {
  const { events = [], requestId } = exchange.report;
  const blocked = events.some(({ action, enforced }) => action === "block" && enforced);
  logEvents(exchange);
  return { blocked, score: exchange.facts.score, events, requestId };
}

/** What the middleware would have to ignore, and so refuses. */
function unsupportedKeys(input: object): ConfigProblem[] {
  return Object.keys(input)
    .filter((key) => !(SUPPORTED as readonly string[]).includes(key))
    .map((key) => ({
      path: [key],
      ...(key in configSchema.entries
        ? { message: "the middleware runs only the firewall, so it cannot honour this setting", hint: HINT }
        : { message: "there is no such option", hint: suggest(key, [...SUPPORTED, "onBlock"]) }),
    }));
}

function unsupportedSettings(config: Config): ConfigProblem[] {
  const rules = config.rules.flatMap((rule) => {
    const obstacle = rule.enabled && obstacleTo(rule);
    return obstacle
      ? [{ path: rule.path, message: `the middleware cannot honour this rule: ${obstacle}`, hint: HINT }]
      : [];
  });
  const pages = (["challenge", "error"] as const)
    .filter((name) => config.pages[name] !== undefined)
    .map((name) => ({
      path: ["pages", name],
      message: "the middleware shows only the block page",
      hint: HINT,
    }));
  const feeds = [...config.lists.feeds.keys()].map((name) => ({
    path: ["lists", name, "url"],
    message: "a feed needs a Durable Object",
    hint: HINT,
  }));
  return [...rules, ...pages, ...feeds];
}

function obstacleTo({ action, phase }: Rule): string | undefined {
  if (action.endsWith("challenge")) return "a challenge needs Merlon's own page and key store";
  if (phase === PHASES.rewriteUrl)
    return "Express or Hono has chosen the handler before the URL could be rewritten";
  if (phase === PHASES.origin || phase === PHASES.cache) return "it has no origin and no cache";
  return undefined;
}
