// Whether two answers are the same file. An origin may give strangers a placeholder, which must not stand in for it.

import { codingOf } from "../http/codings.ts";

const agree = (first: Headers, second: Headers, names: string[]) =>
  names.every((name) => !first.has(name) || !second.has(name) || first.get(name) === second.get(name));

/** As far as their headers tell. */
export const isSameFile = (first: Headers, second: Headers) =>
  agree(first, second, ["content-type", "content-length", "etag", "last-modified"]);

/** Validators do not prove it, since the servers of one pool often have their own for the same file. */
export const isAnotherFile = (first: Headers, second: Headers) =>
  !agree(first, second, ["content-type"]) ||
  (codingOf(first) === codingOf(second) && !agree(first, second, ["content-length"]));
