// What components keep in the visitor's browser: cookies, and values that last for one page.
import type { ClientSetOptions } from "@managed-components/types";
import { parse, serialize } from "hono/utils/cookie";
import type { RequestFacts } from "../pipeline/facts.ts";
import { COMPONENTS_PATH } from "./wire.ts";

/** A browser keeps only so many cookies for a site, and would drop the site's own to make room. */
const MAX_VALUES = 32;
const MAX_BYTES = 4000;
/** The longest that browsers allow. */
const MAX_AGE_SECONDS = 400 * 86_400;

const escaped = (text: string) =>
  encodeURIComponent(text).replace(/[()]/g, (bracket) => (bracket === "(" ? "%28" : "%29"));

/** Without a key, it is the host's own note about the component. */
export const nameOf = (component: string, key?: string) =>
  key === undefined ? `mc.${component}` : `mc.${component}.${escaped(String(key))}`;

const isOf = (component: string, name: string) => `${name}.`.startsWith(`mc.${component}.`);

export class Jar {
  readonly #cookies: Map<string, string>;
  readonly #page: Map<string, string>;
  readonly #secure: boolean;
  /** Set-Cookie values, by name. */
  readonly setCookies = new Map<string, string>();
  readonly pageChanges: Record<string, string | null> = {};

  constructor({ headers, scheme }: RequestFacts, page: Record<string, string> = {}) {
    this.#cookies = new Map(Object.entries(parse(headers.get("cookie") ?? "")));
    this.#page = new Map(Object.entries(page));
    this.#secure = scheme === "https";
  }

  get(name: string): string | undefined {
    return this.#page.get(name) ?? this.#cookies.get(name);
  }

  /** Whether the component stays within its share if it sets this. */
  fits(component: string, name: string, value: string): boolean {
    const all = [...new Map([...this.#cookies, ...this.#page, [name, value]])];
    const own = all.filter(([name]) => isOf(component, name));
    const bytes = own.reduce((sum, [name, value]) => sum + name.length + encodeURIComponent(value).length, 0);
    return own.length <= MAX_VALUES && bytes <= MAX_BYTES;
  }

  /** The format's text makes `page` the default scope, but its reference host does not, and components rely on that. */
  set(name: string, value: string, { scope = "infinite", expiry }: ClientSetOptions = {}): void {
    const ms = expiry instanceof Date ? expiry.getTime() - Date.now() : (expiry ?? undefined);
    this.remove(name);
    if (ms !== undefined && !(ms > 0)) return;
    if (scope === "page") {
      this.#page.set(name, value);
      this.pageChanges[name] = value;
      return;
    }
    const longest = scope === "session" ? undefined : MAX_AGE_SECONDS;
    this.#cookies.set(name, value);
    this.#send(name, value, ms === undefined ? longest : Math.min(Math.ceil(ms / 1000), MAX_AGE_SECONDS));
  }

  remove(name: string): void {
    if (this.#page.delete(name)) this.pageChanges[name] = null;
    if (this.#cookies.delete(name)) this.#send(name, "", 0);
  }

  forget(component: string): void {
    for (const name of [...this.#cookies.keys(), ...this.#page.keys()])
      if (isOf(component, name)) this.remove(name);
  }

  /** The path keeps these cookies off requests for pages, where they would reach the origin and its cache keys. */
  #send(name: string, value: string, maxAge: number | undefined): void {
    const attributes = { path: COMPONENTS_PATH, httpOnly: true, secure: this.#secure, maxAge };
    this.setCookies.set(name, serialize(name, value, { ...attributes, sameSite: "Lax" }));
  }
}
