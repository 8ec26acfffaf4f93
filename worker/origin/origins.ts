import { defaultPool, type OriginsConfig } from "../config/origins.ts";
import { declaredLength } from "../http/length.ts";
import { errorPage } from "../http/pages.ts";
import { asksForWebSocket } from "../http/request-headers.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { HookError, type HookSteps, hookFailure } from "../pipeline/hooks.ts";
import type { OriginReport } from "../pipeline/report.ts";
import { runtimeOf } from "../runtime.ts";
import { quickHash } from "../util/hash.ts";
import { messageOf } from "../util/log.ts";
import { type Backend, overridden } from "./backend.ts";
import {
  forwardedHeader,
  forwardedHeaders,
  forwardedResponse,
  isRead,
  rewriteLocation,
} from "./forwarding.ts";
import { type BackendHealth, type Member, Pool } from "./pool.ts";
import { send } from "./send.ts";
import { TIMED_OUT, Timeouts } from "./timeouts.ts";
import { BrokenUpload, upload } from "./upload.ts";

export interface FetchOptions {
  /** Replaces the client's Accept-Encoding. */
  acceptEncoding?: string | undefined;
  /** Seconds; replaces the pool's. */
  timeout?: number | undefined;
}

export interface OriginResult {
  /** The origin's own, in its own coding, or else Merlon's page for the failure. */
  response: Response;
  /** Set when no server answered. */
  failure?: OriginReport["failure"] | "hook";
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
  /** Differs between deployments whose pools differ. */
  readonly signature: string;
}

/** A pool, and the mark that it leaves in CDN-Loop (RFC 8586). */
interface Destination {
  pool: Pool;
  mark: string;
}

interface Failure {
  failure: NonNullable<OriginReport["failure"]>;
  cause: string;
  /** Set where the server is not at fault. */
  blameless?: boolean;
}

const IDEMPOTENT = new Set(["GET", "HEAD", "OPTIONS", "PUT", "DELETE"]);
const NO_OPTIONS: FetchOptions = {};

export function createOrigins(config: OriginsConfig, hook?: HookSteps["onOriginRequest"]): Origins {
  const timeouts = new Timeouts();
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

  async function attempt(
    exchange: Exchange,
    backend: Backend,
    pool: Pool,
    headers: Headers,
    timeoutMs: number,
  ) {
    const body = isRead(exchange.facts.method) ? null : exchange.body;
    const hostHeader = exchange.route.hostHeader ?? pool.config.host_header;
    const sendWith = (content: BodyInit | null, signal?: AbortSignal) =>
      send(backend, exchange, { headers, body: content, hostHeader, signal, hook });
    try {
      const result = await (body instanceof ReadableStream
        ? upload(body, declaredLength(headers), sendWith, timeoutMs)
        : timeouts.within(sendWith(body), timeoutMs, exchange.ctx));
      if (result === TIMED_OUT)
        return { failure: "timeout", cause: `no answer within ${timeoutMs} ms` } satisfies Failure;
      if (result.status < 200 && !result.webSocket) throw new Error(`it answered ${result.status} unasked`);
      return result;
    } catch (error) {
      if (error instanceof HookError) return error;
      const blameless = error instanceof BrokenUpload;
      return { failure: "unreachable", cause: messageOf(error), blameless } satisfies Failure;
    }
  }

  async function fetchFromPool(exchange: Exchange, options = NO_OPTIONS): Promise<OriginResult> {
    const { facts } = exchange;
    const { pool, mark } = destinationOf(exchange);
    if (isLoop(exchange)) return { response: errorPage(facts, 508, "The origin leads back to this proxy.") };
    const headers = forwardedHeaders(exchange);
    headers.append("cdn-loop", mark);
    if (options.acceptEncoding) headers.set("accept-encoding", options.acceptEncoding);
    if (asksForWebSocket(facts.headers)) headers.set("upgrade", "websocket");

    const timeoutMs = (options.timeout ?? pool.config.timeout) * 1000;
    const started = Date.now();
    const tried: Member[] = [];
    for (let member = pool.first(started); ; ) {
      const backend = routed(member.backend, exchange);
      const result = await attempt(exchange, backend, pool, headers, timeoutMs);
      if (result instanceof HookError) return { response: hookFailure(exchange, result), failure: "hook" };
      const now = Date.now();
      const report: OriginReport = { pool: pool.name, backend: backend.label, ms: now - started };
      exchange.report.origin = report;
      if (result instanceof Response && !isGatewayError(result.status)) {
        pool.succeeded(member);
        return delivered(result, backend, exchange);
      }

      if (result instanceof Response) pool.failed(member, `status ${result.status}`, now);
      else if (!result.blameless) pool.failed(member, result.cause, now);
      tried.push(member);
      const mayRetry =
        tried.length <= pool.config.retries &&
        report.ms < pool.config.retry_within * 1000 &&
        isReplayable(exchange);
      const next: Member | undefined = mayRetry ? pool.next(tried, now) : undefined;
      if (!next) {
        return result instanceof Response
          ? delivered(result, backend, exchange)
          : failed(result, exchange, report);
      }
      if (result instanceof Response) await Promise.allSettled([result.body?.cancel()]);
      member = next;
    }
  }

  return {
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

const isGatewayError = (status: number) => status >= 502 && status <= 504;

function isReplayable({ facts, route, body }: Exchange): boolean {
  return (
    route.retry && IDEMPOTENT.has(facts.method) && (isRead(facts.method) || !(body instanceof ReadableStream))
  );
}

function routed(backend: Backend, { route, facts, env }: Exchange): Backend {
  if ((route.host === undefined && route.port === undefined) || backend.kind === "binding") return backend;
  if (backend.kind === "url") return overridden(backend.label, route);
  const clientChoosesHost = !runtimeOf(env).hasZone && route.host === undefined;
  return clientChoosesHost ? backend : overridden(`${facts.scheme}://${facts.authority}`, route);
}

function delivered(original: Response, backend: Backend, { facts }: Exchange): OriginResult {
  const response = forwardedResponse(original);
  if (backend.kind === "url" && response !== original && response.status !== 200) {
    rewriteLocation(response.headers, backend, facts);
  }
  return { response };
}

function failed({ failure }: Failure, { facts }: Exchange, report: OriginReport): OriginResult {
  report.failure = failure;
  const response =
    failure === "timeout"
      ? errorPage(facts, 504, "The site's server did not answer in time.")
      : errorPage(facts, 502, "The site's server could not be reached.");
  return { response, failure };
}
