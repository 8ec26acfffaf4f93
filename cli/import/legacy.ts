// Cloudflare's products from before rulesets. Each becomes a ruleset that does the same, in the same order.
import { PHASES } from "../../worker/config/rules.ts";
import { readItem } from "../../worker/lists/items.ts";
import { asArray, asNumber, asObject, asText, isObject, type JsonObject } from "../loose-json.ts";
import type { LegacyRecords, Ruleset } from "./export.ts";
import type { Drafted } from "./imported.ts";
import { draftPageRules } from "./page-rules.ts";
import { allOf, literal, noneOf, urlPattern } from "./url-patterns.ts";

export interface LegacyProduct {
  name: string;
  claims(record: JsonObject): boolean;
  /** Undefined where each rule's action settles its own. */
  phase?: string;
  /** Whether it runs ahead of every ruleset. */
  runsFirst?: true;
  draft(records: JsonObject[]): Drafted[];
}

/** Of two rules with the same priority, the action that comes first here wins. */
const PRECEDENCE = [
  "log",
  "bypass",
  "allow",
  "whitelist",
  "managed_challenge",
  "challenge",
  "js_challenge",
  "block",
];
const precedence = (action: unknown) => PRECEDENCE.indexOf(String(action));

const PRODUCTS: LegacyProduct[] = [
  {
    name: "IP Access rules",
    claims: ({ mode, configuration }) =>
      mode !== undefined && isObject(configuration) && configuration.target !== "ua",
    phase: PHASES.custom,
    runsFirst: true,
    // An allowed address is let in whatever else matches, and a blocked one is not just challenged.
    draft: (records) =>
      ["whitelist", "block", undefined].flatMap((mode) =>
        records
          .filter((record) =>
            mode ? record.mode === mode : record.mode !== "whitelist" && record.mode !== "block",
          )
          .map(accessRule),
      ),
  },
  {
    name: "Firewall Rules, from the old Firewall Rules API",
    claims: ({ filter }) => isObject(filter),
    phase: PHASES.custom,
    draft: (records) => records.toSorted(byPriority).map(firewallRule),
  },
  {
    name: "Zone Lockdown rules",
    claims: ({ urls, configurations }) => Array.isArray(urls) && Array.isArray(configurations),
    phase: PHASES.custom,
    draft: (records) => records.map((record) => lockdown(record, records.length)),
  },
  {
    name: "User Agent Blocking rules",
    claims: ({ configuration }) => asObject(configuration).target === "ua",
    phase: PHASES.custom,
    draft: (records) => records.map(accessRule),
  },
  {
    name: "rate limits, from the old Rate Limiting API",
    claims: ({ threshold, period }) => threshold !== undefined && period !== undefined,
    phase: PHASES.rateLimit,
    draft: (records) => records.map(rateLimit),
  },
  {
    name: "Page Rules",
    claims: ({ targets, actions }) => Array.isArray(targets) && Array.isArray(actions),
    draft: draftPageRules,
  },
];

export const productOf = (value: unknown) => PRODUCTS.find(({ claims }) => claims(asObject(value)));

/** A product's pages are joined first, since its order runs across them. */
export function legacyRulesets(exported: LegacyRecords[]): Ruleset[] {
  return PRODUCTS.flatMap((product) => {
    const records = exported.filter((part) => part.product === product).flatMap((part) => part.records);
    if (records.length === 0) return [];
    const drafts = new Map(product.draft(records).map((draft) => [draft.rule, draft]));
    const { name, phase, runsFirst } = product;
    return { id: name, name, kind: runsFirst ? "first" : "legacy", phase, rules: [...drafts.keys()], drafts };
  });
}

/** The lowest priority runs first. Rules with none follow, as they are listed. */
function byPriority(a: JsonObject, b: JsonObject): number {
  const [first = 2 ** 31, second = 2 ** 31] = [a, b].map(({ priority }) => asNumber(priority) || undefined);
  return first - second || (first < 2 ** 31 ? precedence(a.action) - precedence(b.action) : 0);
}

function drafted(record: JsonObject, rule: JsonObject, notes: Drafted["notes"] = []): Drafted {
  const { id, ref, description = record.notes, paused, disabled } = record;
  return { record, notes, rule: { id, ref, description, enabled: !paused && !disabled, ...rule } };
}

function firewallRule(record: JsonObject): Drafted {
  const { expression, paused, description } = asObject(record.filter);
  const rule: JsonObject = {
    description: record.description || description,
    expression,
    action: record.action,
  };
  if (paused) rule.enabled = false;
  if (record.action === "allow")
    Object.assign(rule, { action: "skip", action_parameters: { ruleset: "current" } });
  if (record.action !== "bypass") return drafted(record, rule);

  const counterparts: JsonObject = { rateLimit: PHASES.rateLimit, waf: PHASES.managed };
  const products = asArray(record.products).map(String);
  const phases = products.flatMap((product) => asText(counterparts[product]) ?? []);
  const others = products.filter((product) => !asText(counterparts[product]));
  const action_parameters = {
    ...(phases.length > 0 && { phases }),
    ...(others.length > 0 && { products: others }),
  };
  const note = "in place of Cloudflare's old WAF, it skips Merlon's managed rules and attack score";
  return drafted(
    record,
    { ...rule, action: "skip", action_parameters },
    products.includes("waf") ? [["changed", note]] : [],
  );
}

/** Undefined if the value is not what its target says. */
function conditionOn({ target, value }: JsonObject): string | undefined {
  if (target === "ua") return `http.user_agent eq ${literal(value)}`;
  if (target === "country") return `ip.src.country eq ${literal(value).toUpperCase()}`;
  const reading = readItem(target === "asn" ? "asn" : "ip", String(value));
  if ("fault" in reading) return undefined;
  return target === "asn" ? `ip.src.asnum eq ${reading.items[0]}` : `ip.src in {${reading.items[0]}}`;
}

const unreadable = (what: unknown): Drafted["notes"] => [
  ["left-out", `Merlon cannot read ${JSON.stringify(what)}`],
];

function accessRule(record: JsonObject): Drafted {
  const configuration = asObject(record.configuration);
  const expression = conditionOn(configuration);
  const notes = expression ? [] : unreadable(configuration);
  if (record.mode !== "whitelist") return drafted(record, { expression, action: record.mode }, notes);
  // An allowed country still meets the managed rules.
  const phases = configuration.target === "country" ? [PHASES.rateLimit] : [PHASES.rateLimit, PHASES.managed];
  return drafted(
    record,
    { expression, action: "skip", action_parameters: { phase: "current", phases } },
    notes,
  );
}

const onPath = (pattern: unknown) => urlPattern(String(pattern), "http.request.uri.path").condition;

function lockdown(record: JsonObject, count: number): Drafted {
  const allowed = asArray(record.configurations).map(asObject).map(conditionOn);
  const urls = asArray(record.urls).map(onPath).join(" or ");
  const expression = allOf([`(${urls})`, noneOf(allowed.filter((each) => each !== undefined))]);
  const notes = allowed.includes(undefined) ? unreadable(record.configurations) : [];
  if (count > 1) notes.push(["changed", "where lockdowns overlap, a visitor must now pass each of them"]);
  return drafted(record, { expression, action: "block" }, notes);
}

function rateLimit(record: JsonObject): Drafted {
  const { request, response, headers } = asObject(record.match);
  const { methods, schemes, url = "*" } = asObject(request);
  const { status, origin_traffic: fromOrigin = true } = asObject(response);
  const { mode, timeout, response: page } = asObject(record.action);
  const chosen = (values: unknown) => (asArray(values).includes("_ALL_") ? [] : asArray(values));
  const [scheme, otherScheme] = chosen(schemes);

  const where = onPath(url);
  const expression = allOf([
    chosen(methods).length > 0 && `http.request.method in {${chosen(methods).map(literal).join(" ")}}`,
    scheme !== undefined && otherScheme === undefined && (scheme === "HTTPS" ? "ssl" : "not ssl"),
    where !== "true" && where,
    noneOf(asArray(record.bypass).map((entry) => onPath(asObject(entry).value))),
  ]);
  const tests = asArray(headers).map(asObject);
  // This is how the old API says "only what the cache did not answer".
  const isMiss = ({ name, op, value }: JsonObject) =>
    /^cf-cache-status$/i.test(String(name)) && op === "ne" && value === "HIT";
  const onResponse = [
    asArray(status).length > 0 && `http.response.code in {${asArray(status).map(Number).join(" ")}}`,
    ...tests
      .filter((test) => !isMiss(test))
      .map(({ name, op, value }) => {
        const test = `any(http.response.headers[${literal(name).toLowerCase()}][*] eq ${literal(value)})`;
        return op === "ne" ? `not ${test}` : test;
      }),
  ].filter(Boolean);

  const { content_type, body: content } = asObject(page);
  return drafted(record, {
    expression,
    action: mode === "ban" ? "block" : mode === "simulate" ? "log" : mode,
    action_parameters: mode === "ban" && content ? { response: { content, content_type } } : undefined,
    ratelimit: {
      characteristics: [asObject(record.correlate).by === "nat" ? "cf.unique_visitor_id" : "ip.src"],
      period: record.period,
      requests_per_period: record.threshold,
      mitigation_timeout: timeout,
      counting_expression: onResponse.length > 0 && allOf([expression, ...onResponse]),
      requests_to_origin: fromOrigin !== false || tests.some(isMiss),
    },
  });
}
