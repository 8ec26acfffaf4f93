import { defaultPool, type OriginsConfig } from "../config/origins.ts";
import { errorPage } from "../http/pages.ts";
import { asksForWebSocket } from "../http/request-headers.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { HookError, type HookSteps, hookFailure } from "../pipeline/hooks.ts";
import type { OriginReport } from "../pipeline/report.ts";
import { runtimeOf } from "../runtime.ts";
import { quickHash } from "../util/hash.ts";
import { discard } from "../util/streams.ts";
import { createAttempt, failurePage } from "./attempt.ts";
import { type Backend, overridden } from "./backend.ts";
import {
  forwardedHeader,
  forwardedHeaders,
  forwardedResponse,
  isRead,
  rewriteLocation,
} from "./forwarding.ts";
import { type BackendHealth, type Member, Pool } from "./pool.ts";

export interface FetchOptions {
  /** Replaces the client's Accept-Encoding. */
  acceptEncoding?: string | undefined;
  /** Seconds; replaces the pool's. */
  timeout?: number | undefined;
}

export interface OriginResult {
  /** The origin's own, in its own coding, or else Merlon's page for the failure. */
  response: Response;
  /** Set when no server answered. `loop` means that the request came back to this proxy. */
  failure?: OriginReport["failure"] | "hook" | "loop";
}

export interface Probe {
  backend: string;
  /** Resolves to the status, or to why there is none. */
  ask(): Promise<number | string>;
}

export interface Origins {
  /** Never throws: a dead origin is 502, a slow one 504 and a loop 508. */
  fetch(exchange: Exchange, options?: FetchOptions): Promise<OriginResult>;
  /** One header of a GET as the origin would get it. `name` is in lower case. */
  header(exchange: Exchange, name: string): string | null;
  /** Whether this proxy has already forwarded the request once. */
  isLoop(exchange: Exchange): boolean;
  /** The most milliseconds that a read can take, retries included. */
  longestWait(exchange: Exchange, timeout: number | undefined): number;
  health(): BackendHealth[];
  /** A way to send this read to each server of its pool, which changes no server's health. */
  probes(exchange: Exchange): Probe[];
  /** Differs between deployments whose pools differ. */
  readonly signature: string;
}

/** A pool, and the mark that it leaves in CDN-Loop (RFC 8586). */
interface Destination {
  pool: Pool;
  mark: string;
}

const IDEMPOTENT = new Set(["GET", "HEAD", "OPTIONS", "PUT", "DELETE"]);
const LOOP_HEADER = "merlon-loop";
const NEEDS_LENGTH = "A GET or HEAD can have a body only with a Content-Length.";
const MAX_PROBE_SECONDS = 10;
const NO_OPTIONS: FetchOptions = {};

export function createOrigins(config: OriginsConfig, hook?: HookSteps["onOriginRequest"]): Origins {
  const attempt = createAttempt(hook);
  // Its keys come from the config alone, never from a request.
  const destinations = new Map<string, Destination>();
  const add = (pool: Pool) => {
    const destination = { pool, mark: `merlon-${quickHash(JSON.stringify(pool.config)).toString(36)}` };
    destinations.set(pool.name, destination);
    return destination;
  };
  for (const [name, pool] of Object.entries(config)) add(new Pool(name, pool));

  function destinationOf({ route, env }: Exchange): Destination {
    const name = route.origin ?? (env.ASSETS ? "(assets)" : "(zone)");
    const known = destinations.get(name);
    if (known) return known;
    const servers = route.origin ? { urls: [route.origin] } : env.ASSETS ? { assets: true as const } : {};
    return add(new Pool(name, defaultPool(servers)));
  }

  function isLoop(exchange: Exchange): boolean {
    return exchange.facts.headers.get("cdn-loop")?.includes(destinationOf(exchange).mark) ?? false;
  }

  async function fetchFromPool(exchange: Exchange, options = NO_OPTIONS): Promise<OriginResult> {
    const { facts } = exchange;
    const { pool, mark } = destinationOf(exchange);
    if (isLoop(exchange)) return { response: loopPage(exchange, mark) };
    if (exchange.carrier && !facts.headers.has("content-length")) {
      // The runtime would send such a request without its body.
      if (!(await isEmpty(exchange.body))) return { response: errorPage(facts, 411, NEEDS_LENGTH) };
      exchange.carrier = undefined;
    }
    const headers = forwardedHeaders(exchange);
    headers.append("cdn-loop", mark);
    if (options.acceptEncoding) headers.set("accept-encoding", options.acceptEncoding);
    if (asksForWebSocket(facts.headers)) headers.set("upgrade", "websocket");

    const timeoutMs = (options.timeout ?? pool.config.timeout) * 1000;
    const how = { headers, timeoutMs, hostHeader: exchange.route.hostHeader ?? pool.config.host_header };
    const started = Date.now();
    const tried: Member[] = [];
    let failedOver: OriginReport["failedOver"];
    for (let member = pool.first(started), since = started; ; ) {
      const backend = routed(member.backend, exchange);
      const result = await attempt(exchange, backend, how);
      if (result instanceof HookError) return { response: hookFailure(exchange, result), failure: "hook" };
      const { response, failure } = result;
      const now = Date.now();
      const report: OriginReport = { pool: pool.name, backend: backend.label, ms: now - started, failedOver };
      exchange.report.origin = report;
      if (failure === undefined || failure === "5xx") report.status = response?.status;
      else report.failure = failure;
      if (failure === undefined) {
        pool.succeeded(member);
        const isOwnLoop = response.status === 508 && response.headers.get(LOOP_HEADER) === mark;
        return { response: delivered(response, backend, exchange), failure: isOwnLoop ? "loop" : undefined };
      }

      if (!result.blameless) pool.failed(member, result.cause, now);
      tried.push(member);
      const mayRetry =
        tried.length <= pool.config.retries &&
        report.ms < pool.config.retry_within * 1000 &&
        isReplayable(exchange);
      const next: Member | undefined = mayRetry ? pool.next(tried, now) : undefined;
      if (!next) {
        const answer = response ? delivered(response, backend, exchange) : failurePage(result, exchange);
        return { response: answer, failure: report.failure };
      }
      await Promise.allSettled([response?.body?.cancel()]);
      failedOver = [...(failedOver ?? []), { backend: backend.label, ms: now - since, failure }];
      [member, since] = [next, now];
    }
  }

  function probes(exchange: Exchange): Probe[] {
    const { pool, mark } = destinationOf(exchange);
    const headers = forwardedHeaders(exchange);
    headers.append("cdn-loop", mark);
    const timeoutMs = Math.min(pool.config.timeout, MAX_PROBE_SECONDS) * 1000;
    return pool.backends.map((backend) => ({
      backend: backend.label,
      async ask() {
        const result = await attempt(exchange, backend, {
          headers,
          timeoutMs,
          hostHeader: pool.config.host_header,
        });
        if (result instanceof HookError) return `the hook threw: ${result.message}`;
        discard(result.response?.body);
        return result.failure ? result.cause : result.response.status;
      },
    }));
  }

  return {
    probes,
    fetch: fetchFromPool,
    header: forwardedHeader,
    isLoop,
    longestWait(exchange, timeout) {
      const pool = destinationOf(exchange).pool.config;
      return ((timeout ?? pool.timeout) + (pool.retries > 0 ? pool.retry_within : 0)) * 1000;
    },
    health: () => [...destinations.values()].flatMap(({ pool }) => pool.health()),
    signature: JSON.stringify(config),
  };
}

function isReplayable({ facts, route, body, carrier }: Exchange): boolean {
  const isHeldWhole = (isRead(facts.method) && !carrier) || !(body instanceof ReadableStream);
  return route.retry && IDEMPOTENT.has(facts.method) && isHeldWhole;
}

async function isEmpty(body: Exchange["body"]): Promise<boolean> {
  if (!(body instanceof ReadableStream)) return !body?.length;
  const reader = body.getReader();
  const [first] = await Promise.allSettled([reader.read()]);
  reader.releaseLock();
  return first.status === "fulfilled" && first.value.done;
}

function routed(backend: Backend, { route, facts, env }: Exchange): Backend {
  if ((route.host === undefined && route.port === undefined) || backend.kind === "binding") return backend;
  if (backend.kind === "url") return overridden(backend.label, route);
  const clientChoosesHost = !runtimeOf(env).hasZone && route.host === undefined;
  return clientChoosesHost ? backend : overridden(`${facts.scheme}://${facts.authority}`, route);
}

function delivered(original: Response, backend: Backend, { facts }: Exchange): Response {
  const response = forwardedResponse(original);
  if (backend.kind === "url" && response !== original && response.status !== 200) {
    rewriteLocation(response.headers, backend, facts);
  }
  return response;
}

function loopPage({ facts }: Exchange, mark: string): Response {
  const page = errorPage(facts, 508, "The origin leads back to this proxy.");
  page.headers.set(LOOP_HEADER, mark);
  return page;
}
