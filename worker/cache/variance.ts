// Which of a key's copies answers a request: RFC 9111 section 4.1.

import { weighted } from "../http/negotiation.ts";
import { isFieldName, tokensOf } from "../http/tokens.ts";
import { memoised } from "../util/memo.ts";

/** The copies of one URL that are kept. Beyond it the oldest goes. */
export const MAX_VARIANTS = 32;
const MAX_VARY_FIELDS = 16;

/**
 * The request headers that choose among a URL's copies, sorted; undefined if no request can match.
 * Accept-Encoding is left out, since one copy serves every coding.
 */
export function varyOf(headers: Headers): string[] | undefined {
  const names = [...new Set(tokensOf(headers.get("vary")))].filter((name) => name !== "accept-encoding");
  const usable = names.length <= MAX_VARY_FIELDS && names.every((name) => name !== "*" && isFieldName(name));
  return usable ? names.sort() : undefined;
}

export const sameFields = (a: readonly string[], b: readonly string[]) => a.join() === b.join();

/** Spaces around a comma mean nothing in a list, but may in these. */
const NOT_LISTS = new Set(["cookie", "authorization", "user-agent", "referer", "origin"]);

/** What a request has in the given fields. Requests with the same selector share a copy. */
export function selectorOf(vary: readonly string[], read: (name: string) => string | null): string {
  if (vary.length === 0) return "";
  if (vary.length === 1 && vary[0] === ":page") return pageSelector(read(":page") ?? "");
  return JSON.stringify(vary.map((name) => normalised(name, read(name))));
}

/** Each hit on a page with the beacon asks for one of these. */
const pageSelector = memoised((variant) => JSON.stringify([normalised(":page", variant)]));

function normalised(name: string, value: string | null): string | null {
  if (value === null || NOT_LISTS.has(name) || value.includes('"')) return value;
  if (name === "accept-language") {
    return weighted(value)
      .map(({ token, weight }) => `${token};q=${weight}`)
      .sort()
      .join();
  }
  return value
    .split(",")
    .map((member) => member.trim())
    .join();
}

/** Fields of Merlon's own in an entry's `vary`. No header can have such a name. */
export type OwnField = ":page" | ":image";
