import * as v from "valibot";
import type { ListKind, Lists } from "../engine/rules.ts";
import { redirectStatus } from "./actions.ts";
import { described, flag, listOf, text } from "./values.ts";

const MAX_LIST_ITEMS = 500_000;

const bulkRedirectSchema = v.strictObject({
  source_url: v.pipe(
    text(2048),
    v.regex(
      /^(https?:\/\/)?[\w.-]+(\/[^?#]*)?$/i,
      'must be a host and a path with no query, such as "example.com/old"',
    ),
  ),
  target_url: v.pipe(
    text(2048),
    v.regex(/^(https?:\/\/[^/\s]|\/)/i, "must start with https://, http:// or /"),
  ),
  status_code: redirectStatus,
  preserve_query_string: flag(false, "Put the request's query, if it has one, in place of the target's."),
  include_subdomains: flag(false, "Match the source's subdomains too."),
  subpath_matching: flag(false, "Match paths below the source's too."),
  preserve_path_suffix: flag(true, "With `subpath_matching`, append the rest of the path to the target."),
});
export type BulkRedirect = v.InferOutput<typeof bulkRedirectSchema>;

const items = listOf(v.union([text(2048), v.number(), bulkRedirectSchema]), MAX_LIST_ITEMS);

const listTable = v.pipe(
  v.strictObject({
    kind: v.optional(
      described(v.picklist(["ip", "asn", "hostname", "redirect"]), "Default: what the items look like."),
    ),
    items: v.optional(items),
    file: v.optional(
      described(v.string(), "A text or CSV file, relative to this one. It is read when Merlon is built."),
    ),
    column: v.optional(described(v.string(), "Which column of a CSV file to read, by its heading.")),
  }),
  v.check((list) => !list.items !== !list.file, "give either `items` or `file`"),
);

export const listsSchema = v.record(
  v.pipe(text(64), v.regex(/^[a-z0-9_]+(\.[a-z0-9_]+)*$/, "a list's name holds only a-z, 0-9 and _")),
  v.union([items, listTable]),
);

export type WrittenList = v.InferOutput<typeof listsSchema>[string];

export interface ConfigLists {
  /** What expressions can name. */
  values: Lists;
  redirects: Map<string, BulkRedirect[]>;
}

const LOOKS_LIKE_ADDRESS = /^(\d+\.[\d.]+|[\da-f]*:[\da-f:.]*)([/-].*)?$/i;
const LOOKS_LIKE_ASN = /^(AS)?\d+$/i;

/** One address settles it, so that a mistyped one is an error and does not turn the list into names. */
export function inferKind(entries: readonly unknown[]): ListKind | "redirect" {
  if (typeof entries[0] === "object") return "redirect";
  if (entries.length === 0 || entries.some((entry) => LOOKS_LIKE_ADDRESS.test(String(entry)))) return "ip";
  return entries.some((entry) => LOOKS_LIKE_ASN.test(String(entry))) ? "asn" : "hostname";
}

/** Registries write network numbers as `AS13335`. */
export function asNumber(entry: string | number): string | number {
  return typeof entry === "string" && LOOKS_LIKE_ASN.test(entry) ? Number(entry.replace(/^AS/i, "")) : entry;
}
