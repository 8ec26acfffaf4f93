// The owner's own code: its types, and the steps that run it.
import { ConfigError } from "../config/problems.ts";
import { suggest } from "../config/suggest.ts";
import { errorPage } from "../http/pages.ts";
import { lenientPaths, withQuery } from "../http/url.ts";
import type { Env } from "../runtime.ts";
import { log, messageOf } from "../util/log.ts";
import type { Exchange } from "./exchange.ts";
import type { AttackScore } from "./facts.ts";
import { lendRequestBody, lendResponse } from "./hook-bodies.ts";
import type { CacheReport } from "./report.ts";

export interface HookContext<Bindings = Env> {
  /** The address is the one that rules see as `ip.src`. Geography is absent where the host has none. */
  readonly client: { ip: string | undefined; country: string | undefined; asn: number | undefined };
  /** Absent when the request was not scored. */
  readonly score: AttackScore | undefined;
  /** What the cache did. Absent before `onResponse`, and where the request never reached the cache. */
  readonly cache: Readonly<CacheReport> | undefined;
  /** The visitor's request without its body, under the normalised and rewritten URL. */
  readonly request: Request;
  /** The path, and every other way in which an origin may read it. A check on the path should look at all. */
  readonly paths: readonly string[];
  /** For one request's hooks to pass values on. */
  readonly state: Record<string, unknown>;
  readonly env: Bindings;
  waitUntil(work: Promise<unknown>): void;
}

export interface RequestHookContext<Bindings = Env> extends HookContext<Bindings> {
  /** Sends this request to the origin, and neither serves it a stored copy nor stores its answer. */
  bypassCache(): void;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a hook returns nothing to leave things as they are
type Returns<Value> = Value | undefined | void | Promise<Value | undefined | void>;

export interface Hooks<Bindings = Env> {
  /** After the firewall and before the cache. A Response answers the request. */
  onRequest?(request: Request, context: RequestHookContext<Bindings>): Returns<Response>;
  /** Before each fetch from an origin, retries too. The answer may be stored and shared. */
  onOriginRequest?(request: Request, context: HookContext<Bindings>): Returns<Request>;
  /** On the site's responses, hits too. It runs after the cache, so what it returns is never stored. */
  onResponse?(response: Response, context: HookContext<Bindings>): Returns<Response>;
  /** What `hostComponents`, from `merlon/components`, returns. */
  components?: ComponentHost;
}

/** Adds one to the dashboard's count of what became of components' events. */
export type CountEvent = (
  exchange: Exchange,
  labels: [component: string, event: string, outcome: string, cause: string],
) => void;

/** All that the edge knows of `merlon/components`, whose code arrives with the owner's. */
export interface ComponentHost {
  /** The path of a script to add to each page before it is stored. */
  readonly script: string | undefined;
  /** Answers under `/_merlon/components`. Undefined is a 404. */
  fetch(exchange: Exchange, count: CountEvent): Promise<Response | undefined>;
}

type HookName = Exclude<keyof Hooks, "components">;
export const HOOK_NAMES: HookName[] = ["onRequest", "onOriginRequest", "onResponse"];
const KEYS: (keyof Hooks)[] = [...HOOK_NAMES, "components"];
const MAX_LOGGED_LENGTH = 512;

/** Each throws a HookError, and nothing else. */
export interface HookSteps {
  onRequest(exchange: Exchange): Promise<Response | undefined> | undefined;
  onOriginRequest: ((exchange: Exchange, request: Request) => Promise<Request>) | undefined;
  onResponse: ((exchange: Exchange, response: Response) => Promise<Response>) | undefined;
  components: ComponentHost | undefined;
}

export class HookError extends Error {
  override name = "HookError";
  readonly hook: HookName;

  constructor(hook: HookName, cause: unknown) {
    super(cause instanceof Response ? "it threw a Response; return it instead" : messageOf(cause), { cause });
    this.hook = hook;
  }
}

/** The log line and the 500 for a hook that threw. */
export function hookFailure({ facts }: Exchange, error: HookError): Response {
  logFailure(facts, error.hook, error.message, error.cause);
  return errorPage(facts, 500, "The site's own code failed. Its log has the cause.");
}

function logFailure({ host, path }: Exchange["facts"], hook: string, cause: string, error: unknown): void {
  const stack = error instanceof Error ? error.stack?.slice(0, MAX_LOGGED_LENGTH) : undefined;
  const [where, why] = [path, cause].map((text) => text.slice(0, MAX_LOGGED_LENGTH));
  log("hook-failed", { hook, host, path: where, cause: why, stack });
}

/** Throws a ConfigError for anything that would leave a hook unrun. `file` is the config's `hooks`. */
export function compileHooks(hooks: Hooks | undefined, file: string | undefined): HookSteps | undefined {
  const fault = hooksFault(hooks, file);
  if (fault) throw new ConfigError([{ path: ["hooks"], ...fault }]);
  if (!hooks || KEYS.every((key) => !hooks[key])) return undefined;

  const onRequest = (exchange: Exchange) =>
    guarded("onRequest", async () => {
      const lent = lendRequestBody(exchange);
      const request = new Request(urlOf(exchange), { ...headOf(exchange), ...lent.init });
      const bypassCache = () => {
        exchange.bypassesCache = true;
      };
      const context = { ...contextOf(exchange), bypassCache };
      const answer = expect(Response, await hooks.onRequest?.(request, context));
      lent.takeBack();
      return answer && editable(answer);
    });

  const onOriginRequest = (exchange: Exchange, request: Request) =>
    guarded("onOriginRequest", async () =>
      unread(expect(Request, await hooks.onOriginRequest?.(request, contextOf(exchange))) ?? request),
    );

  const onResponse = (exchange: Exchange, original: Response) =>
    guarded("onResponse", async () => {
      const lent = lendResponse(exchange, original);
      const answer = expect(Response, await hooks.onResponse?.(lent.response, contextOf(exchange)));
      return lent.takeBack(editable(unread(answer ?? lent.response)));
    });

  return {
    onRequest(exchange) {
      // The cache copies the exchange, and the copies must share this.
      exchange.hookState = {};
      return hooks.onRequest && onRequest(exchange);
    },
    onOriginRequest: hooks.onOriginRequest && onOriginRequest,
    onResponse: hooks.onResponse && onResponse,
    components: hooks.components,
  };
}

function hooksFault(hooks: unknown, file: string | undefined) {
  if (hooks === undefined) {
    if (file === undefined) return undefined;
    return {
      message: `the config names ${file}, but \`createEdge\` was given no hooks`,
      hint: 'Write: import hooks from "./.merlon/config.hooks", and then createEdge(config, hooks).',
    };
  }
  if (typeof hooks !== "object" || hooks === null)
    return { message: `hooks must be an object with any of ${HOOK_NAMES.join(", ")}` };
  const { components } = hooks as Hooks;
  if (components === undefined ? "script" in hooks : typeof components?.fetch !== "function")
    return { message: "list components as: export default { components: hostComponents({ ... }) }" };
  const stray = Object.keys(hooks).find((key) => !KEYS.includes(key as keyof Hooks));
  if (stray !== undefined) return { message: `there is no hook "${stray}"`, hint: suggest(stray, KEYS) };
  const broken = HOOK_NAMES.find(
    (name) => !["function", "undefined"].includes(typeof (hooks as Hooks)[name]),
  );
  return broken && { message: `${broken} must be a function` };
}

function guarded<Result>(hook: HookName, work: () => Promise<Result>): Promise<Result> {
  return work().catch((error) => {
    throw new HookError(hook, error);
  });
}

function expect<Kind>(kind: { prototype: Kind; name: string }, result: unknown): Kind | undefined {
  if (result === undefined || result === null) return undefined;
  if (Object.prototype.isPrototypeOf.call(kind.prototype, result)) return result as Kind;
  throw new TypeError(`it must return a ${kind.name} or nothing, but returned ${result.constructor?.name}`);
}

function unread<Message extends Request | Response>(message: Message): Message {
  if (!message.bodyUsed) return message;
  throw new TypeError("it read the body and left none to send; read a clone(), or return a new one");
}

/** A fetched response's headers cannot be edited, and the runtime cannot copy one with a status above 599. */
function editable(response: Response): Response {
  return response.status > 599 ? response : new Response(response.body, response);
}

function urlOf({ facts, query }: Exchange): string {
  return `${facts.scheme}://${facts.authority}${withQuery(facts.path, query)}`;
}

function headOf({ facts }: Exchange): RequestInit {
  return { method: facts.method, headers: facts.headers.raw, cf: facts.cf as RequestInit["cf"] };
}

function contextOf(exchange: Exchange): HookContext {
  const { facts, report, env, ctx, hookState: state = {} } = exchange;
  return {
    client: { ip: facts.clientIp, country: facts.cf?.country, asn: facts.cf?.asn },
    score: facts.score,
    cache: report.cache,
    request: new Request(urlOf(exchange), headOf(exchange)),
    paths: [facts.path, ...lenientPaths(facts.path)],
    state,
    env,
    waitUntil: (work) =>
      ctx.waitUntil(
        Promise.resolve(work).catch((error) => logFailure(facts, "waitUntil", messageOf(error), error)),
      ),
  };
}
