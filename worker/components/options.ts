// What the owner writes: the list of components, and the host's own settings.
import type { ComponentSettings, ManagedComponent, Permission } from "@managed-components/types";
import * as v from "valibot";
import { suggest } from "../config/suggest.ts";
import type { Env } from "../runtime.ts";

/** An event as a component will get it. */
export interface ComponentEvent {
  type: string;
  name?: string | undefined;
  // biome-ignore lint/suspicious/noExplicitAny: as in the format's own types
  payload: any;
}

export interface ComponentOptions<Bindings = Env> {
  /** The package's default export, or the module that holds it. */
  component: ManagedComponent | { default: ManagedComponent };
  /** A function reads secrets from the Worker's variables. */
  settings?: ComponentSettings | ((env: Bindings) => ComponentSettings);
  /** Default: none. */
  permissions?: readonly Permission[];
  /** A purpose, such as "ads". The component gets nothing until the page says that the visitor agrees to it. */
  consent?: string;
  /** Runs it for visitors who send Global Privacy Control too. */
  ignoreGpc?: boolean;
  withholdIp?: boolean;
  /** Gives the event to deliver in this one's place, or null for none. */
  mapEvent?(event: ComponentEvent): ComponentEvent | null | undefined;
  /** What `manager.serve` can serve, by the path within the component's package. */
  files?: Record<string, string | Uint8Array | ArrayBuffer>;
}

export interface OutgoingContext<Bindings = Env> {
  component: string;
  /** Who would send it: `browser` for `client.fetch`, and `edge` for the rest. */
  from: "edge" | "browser";
  env: Bindings;
}

// biome-ignore lint/suspicious/noConfusingVoidType: it returns nothing to let the request go
type Outgoing = Request | Response | undefined | void;

export interface HostOptions<Bindings = Env> {
  /** Sees each request of a component before it leaves. A Request is sent in its place, and a Response answers it. */
  onOutgoing?(request: Request, context: OutgoingContext<Bindings>): Outgoing | Promise<Outgoing>;
  /** Whether every page gets the script's tag. Default: true. */
  inject?: boolean;
  /** Whether a change of URL by the History API is a page view. Default: true. */
  softNavigations?: boolean;
  /** How long an event's answer waits for listeners. Default: 500. */
  waitMs?: number;
  /** How long a component may work on one event. Default: 10,000. */
  timeoutMs?: number;
  /** For one client, in one isolate. Default: 600. */
  requestsPerMinute?: number;
}

export type Listing = ComponentOptions & { name: string; setUp: ManagedComponent };
export type HostSettings = Required<Omit<HostOptions, "onOutgoing">> & Pick<HostOptions, "onOutgoing">;

const PERMISSIONS = [
  "access_client_kv",
  "access_extended_client_kv",
  "execute_unsafe_scripts",
  "client_network_requests",
  "server_network_requests",
  "serve_static_files",
  "provide_server_functionality",
] as const satisfies Permission[];

const MAX_COMPONENTS = 32;
/** Cloudflare ends a request's background work after 30 s. */
const MAX_TIMEOUT_MS = 25_000;

const hinted = (problem: string, word: unknown, known: readonly string[]) =>
  `${problem}. ${suggest(String(word), known) ?? ""}`.trim();

const table = <Entries extends v.ObjectEntries>(entries: Entries) =>
  v.strictObject(entries, ({ expected, input }) => {
    if (expected === "never") return hinted("there is no such option", input, Object.keys(entries));
    return expected === "Object"
      ? `expected an object with ${Object.keys(entries).join(", ")}`
      : "it is missing";
  });

/** These go into paths and the names of cookies. */
const word = v.pipe(
  v.string(),
  v.regex(/^[a-z0-9][\w-]{0,39}$/i, "a name has up to 40 letters, digits, hyphens and underscores"),
);
const upTo = (most: number) => v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(most));

/** A CommonJS package arrives inside one more `default` than an ES module. */
function setUpOf(module: unknown, depth = 0): ManagedComponent | undefined {
  if (typeof module === "function") return module as ManagedComponent;
  return depth < 2 ? setUpOf((module as { default?: unknown } | undefined)?.default, depth + 1) : undefined;
}

const listSchema = v.pipe(
  v.record(
    word,
    table({
      component: v.custom(
        (value) => setUpOf(value) !== undefined,
        "expected the function that its package exports",
      ),
      settings: v.optional(
        v.union([v.function(), v.looseObject({})], "expected an object, or a function of env"),
      ),
      permissions: v.optional(
        v.array(
          v.picklist(PERMISSIONS, ({ input }) =>
            hinted(`there is no permission "${input}"`, input, PERMISSIONS),
          ),
        ),
      ),
      consent: v.optional(word),
      ignoreGpc: v.optional(v.boolean()),
      withholdIp: v.optional(v.boolean()),
      mapEvent: v.optional(v.function()),
      files: v.optional(
        v.record(v.string(), v.union([v.string(), v.instance(Uint8Array), v.instance(ArrayBuffer)])),
      ),
    }),
  ),
  v.maxEntries(MAX_COMPONENTS, `at most ${MAX_COMPONENTS} components may be listed`),
);

const hostSchema = table({
  onOutgoing: v.optional(v.function()),
  inject: v.optional(v.boolean(), true),
  softNavigations: v.optional(v.boolean(), true),
  waitMs: v.optional(upTo(MAX_TIMEOUT_MS), 500),
  timeoutMs: v.optional(upTo(MAX_TIMEOUT_MS), 10_000),
  requestsPerMinute: v.optional(upTo(1_000_000), 600),
});

export class ComponentsError extends Error {
  override name = "ComponentsError";
}

function checked(schema: v.GenericSchema, input: unknown, what: string): unknown {
  const { issues, output } = v.safeParse(schema, input);
  if (!issues) return output;
  const lines = issues.map((issue) => `${v.getDotPath(issue) ?? what}: ${issue.message}`);
  throw new ComponentsError(`hostComponents: ${lines.join("\n")}`);
}

export function readListings(input: unknown): Listing[] {
  if (Array.isArray(input))
    throw new ComponentsError("hostComponents: list them by name, as in { ga4: { component } }");
  return Object.entries(checked(listSchema, input, "components") as Record<string, ComponentOptions>).map(
    ([name, options]) => ({ ...options, name, setUp: setUpOf(options.component) as ManagedComponent }),
  );
}

export const readSettings = (input: unknown) => checked(hostSchema, input, "options") as HostSettings;
