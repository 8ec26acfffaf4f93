import * as v from "valibot";
import type { Lists } from "../engine/rules.ts";
import { MAX_DISTANCE } from "../engine/similar.ts";
import {
  type Item,
  MAX_ITEM_LENGTH,
  MAX_LIST_ITEMS,
  MAX_MESSAGE_LENGTH,
  readItem,
  type ValueKind,
} from "../lists/items.ts";
import { isLoose, kindOfItems, type ListHints, listsIn, requiredKind, type Use } from "../lists/kinds.ts";
import { redirectStatus } from "./actions.ts";
import type { ConfigProblem } from "./problems.ts";
import type { WrittenConfig } from "./schema.ts";
import { described, flag, listOf, text, wholeNumber } from "./values.ts";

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

const items = listOf(v.union([text(MAX_MESSAGE_LENGTH), v.number(), bulkRedirectSchema]), MAX_LIST_ITEMS);

const feedUrl = v.pipe(
  text(2048),
  v.check((text) => {
    const url = /^https?:\/\//i.test(text) ? URL.parse(text) : null;
    return url !== null && !url.username && !url.password;
  }, 'must be a URL with no user name, such as "https://lists.example/drop.txt"'),
);
const MAX_FEEDS = 32;

const listTable = v.pipe(
  v.strictObject({
    kind: v.optional(
      described(
        v.picklist(["ip", "asn", "hostname", "string", "similar", "redirect"]),
        "Default: what the rules compare it with, or else what the items are.",
      ),
    ),
    items: v.optional(items),
    file: v.optional(
      described(
        v.string(),
        "A text, CSV or JSON file, relative to this one. It is read when Merlon is built.",
      ),
    ),
    url: v.optional(
      described(feedUrl, "A feed: a file in the same formats, which is fetched while Merlon runs."),
    ),
    refresh: v.optional(
      described(wholeNumber(1, 604_800), "Seconds between fetches of a feed. Default: 3600."),
    ),
    steady: v.optional(
      described(v.boolean(), "False for a feed that may change wholly between two fetches. Default: true."),
    ),
    distance: v.optional(
      described(
        wholeNumber(0, MAX_DISTANCE),
        "How far from an entry of a `similar` list a value may be. Default: 440.",
      ),
    ),
    column: v.optional(
      described(v.string(), "Which column of a table to read, by its heading, or which key of JSON."),
    ),
  }),
  v.check(
    ({ items, file, url }) => [items, file, url].filter(Boolean).length === 1,
    "give either `items` or `file`, or else `url`",
  ),
  v.check(
    ({ url, refresh, steady }) => url !== undefined || (refresh ?? steady) === undefined,
    "`refresh` and `steady` are for a list with a `url`",
  ),
  v.check(
    ({ kind, distance }) => kind === "similar" || distance === undefined,
    '`distance` is for a list with kind = "similar"',
  ),
);

export const listsSchema = v.record(
  v.pipe(text(64), v.regex(/^[a-z0-9_]+(\.[a-z0-9_]+)*$/, "a list's name holds only a-z, 0-9 and _")),
  v.union([items, listTable]),
);

export interface Feed {
  url: string;
  kind: ValueKind;
  column?: string | undefined;
  /** Seconds. */
  refresh: number;
  /** Whether an answer that differs wildly from the last is refused. */
  steady: boolean;
  /** `keys` is a Web Bot Auth directory, whose items are its Ed25519 keys. Default: any format of list. */
  format?: "keys";
  /** Whether redirects are followed. */
  follows?: boolean;
}

export interface ConfigLists {
  /** What expressions can name. A feed has no items here. */
  values: Lists;
  feeds: Map<string, Feed>;
  redirects: Map<string, BulkRedirect[]>;
}

/** What the enabled rules look up in each list. */
export function usesOfLists({ rules, routes, waf, beacon }: WrittenConfig): Map<string, Use> {
  const enabled = rules.filter((rule) => rule.enabled);
  const expressions = [
    ...[...enabled, ...routes.filter((route) => route.enabled), ...waf.exceptions].map(
      (each) => each.expression,
    ),
    ...enabled.map((rule) => ("ratelimit" in rule ? rule.ratelimit?.counting_expression : undefined)),
    String(beacon.inject),
  ];
  const uses = new Map<string, Use>();
  for (const [name, use] of expressions.flatMap((expression = "") => listsIn(expression))) {
    // A list that is compared with several sorts of text may hold any.
    const earlier = uses.get(name) ?? use;
    uses.set(name, earlier !== use && [earlier, use].some(isLoose) ? "other" : earlier);
  }
  // Switching a rule off must not turn its paths into faulty host names.
  for (const [name, use] of rules.flatMap((rule) => (rule.enabled ? [] : listsIn(rule.expression))))
    if (!uses.has(name) && isLoose(use)) uses.set(name, "other");
  for (const rule of enabled) {
    const name = rule.action === "redirect" && rule.action_parameters.from_list?.name;
    if (name) uses.set(name, "redirect");
  }
  return uses;
}

export function settleLists(written: WrittenConfig, problems: ConfigProblem[]): ConfigLists {
  const lists: ConfigLists = { values: {}, feeds: new Map(), redirects: new Map() };
  const uses = usesOfLists(written);
  for (const [name, list] of Object.entries(written.lists)) {
    const { items, kind, distance } = Array.isArray(list) ? { items: list } : list;
    const within = distance === undefined ? {} : { distance };
    const path = ["lists", name];
    if (!Array.isArray(list) && list.url !== undefined) {
      const { url, column, refresh = 3600, steady = true } = list;
      const use = uses.get(name);
      const settled = kind ?? (isLoose(use) ? "string" : requiredKind({ use }));
      const message =
        settled === undefined
          ? 'give this feed a `kind`, such as "ip", since no rule says what it holds'
          : settled === "redirect"
            ? "a feed cannot hold redirects"
            : lists.feeds.size >= MAX_FEEDS && `there may be ${MAX_FEEDS} feeds at most`;
      if (message) problems.push({ path, message });
      else {
        lists.values[name] = { kind: settled as ValueKind, items: [], ...within };
        lists.feeds.set(name, { url, kind: settled as ValueKind, column, refresh, steady });
      }
      continue;
    }
    if (items === undefined) {
      const hint = "Give `items`, or build with `merlon check --emit`.";
      problems.push({ path, message: "a Worker cannot read files", hint });
      continue;
    }
    const hints = { kind, use: uses.get(name) };
    const redirects = items.filter((item) => typeof item === "object");
    const values = items.filter((item) => typeof item !== "object");
    const ofRedirects = kind ? kind === "redirect" : redirects.length > 0 || hints.use === "redirect";
    if ((ofRedirects ? values : redirects).length > 0) {
      const message =
        "a list holds either redirects, as tables with `source_url` and `target_url`, or plain values";
      problems.push({ path, message });
    } else if (ofRedirects) lists.redirects.set(name, redirects);
    else {
      const report = (at: number, message: string) => problems.push({ path: [...path, at], message });
      lists.values[name] = { ...settleValues(values, hints, report), ...within };
    }
  }
  return lists;
}

const MAX_FAULTS = 200;

function settleValues(
  values: Item[],
  hints: ListHints,
  report: (index: number, fault: string) => void,
): Lists[string] {
  const required = requiredKind(hints);
  const kind = required && required !== "redirect" ? required : kindOfItems(values, hints);
  const isText = kind === "string" || (kind === "hostname" && !required);
  if (isText && values.every((value) => String(value).length <= MAX_ITEM_LENGTH))
    return { kind, items: values };
  let faults = 0;
  const items = values.flatMap((value, index) => {
    // The engine checks addresses as it loads them, and a Worker has only a second to start in.
    if (kind === "ip" && !/[-\u2013]|\/255\.|^::ffff:/i.test(String(value))) return value;
    const reading = readItem(isText ? "string" : kind, value);
    if ("items" in reading) return reading.items;
    if (faults++ < MAX_FAULTS) report(index, reading.fault);
    return [];
  });
  return { kind, items };
}
