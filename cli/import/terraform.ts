// Terraform's state and `terraform show -json`, turned back into what Cloudflare's API would answer.
import { asArray, asObject, asText, isObject, type JsonObject } from "../loose-json.ts";

interface Resource {
  type: string;
  values: JsonObject;
}

/** Version 4 of the provider writes a block as an array of one. Under these keys, an array is meant. */
const ARRAYS = [
  "rules",
  "categories",
  "status_code_ttl",
  "headers",
  "item",
  "items",
  "configurations",
  "bypass",
];
/** Older versions write these as 0 where they are not set. */
const NEVER_ZERO = ["status_code", "port", "from", "to", "increment", "asn", "score_threshold"];

export function isTerraform(document: unknown): document is JsonObject {
  const { resources, version, format_version: format } = asObject(document);
  return (Array.isArray(resources) && version !== undefined) || typeof format === "string";
}

/** One document for each ruleset and list, and for each older product. */
export function fromTerraform(
  document: JsonObject,
  zone: string | undefined,
  fail: (cause: string) => Error,
): unknown[] {
  const all = resourcesIn(document).filter(
    ({ type }) => Object.hasOwn(READERS, type) || PARTS.includes(type),
  );
  const zones = [...new Set(all.flatMap(({ values }) => asText(values.zone_id) ?? []))];
  // Each zone's rules were written for that zone alone.
  if (zone === undefined ? zones.length > 1 : zones.length > 0 && !zones.includes(zone))
    throw fail(`it holds rules for the zones ${zones.join(", ")}. Choose one with --zone.`);
  const resources = all.filter(
    ({ values }) => (asText(values.zone_id) ?? zone) === zone || zone === undefined,
  );
  const ofType = (wanted: string) =>
    resources.filter(({ type }) => type === wanted).map(({ values }) => asObject(unblocked(values, "")));
  const documents = Object.entries(READERS).flatMap(([type, read]) => {
    const records = ofType(type);
    return records.length > 0 ? [records.map((record) => read(record, ofType))] : [];
  });
  if (documents.length > 0) return documents;
  throw fail("this Terraform state holds no Cloudflare rules or lists.");
}

function resourcesIn(document: JsonObject): Resource[] {
  const inModule = ({ resources, child_modules: children }: JsonObject): JsonObject[] => [
    ...asArray(resources).map(asObject),
    ...asArray(children).map(asObject).flatMap(inModule),
  ];
  const root = asObject(document.planned_values ?? document.values).root_module ?? document;
  return inModule(asObject(root))
    .filter(({ mode }) => mode !== "data")
    .flatMap(({ type, values, instances }) => {
      const current = asArray(instances)
        .map(asObject)
        .filter(({ deposed }) => !deposed);
      const each = values ? [values] : current.map(({ attributes }) => attributes);
      return each.map((one) => ({ type: String(type).replace(/^cloudflare_/, ""), values: asObject(one) }));
    });
}

/** Without the wrapping of blocks, and without what stands for "not set". */
function unblocked(value: unknown, key: string): unknown {
  if (Array.isArray(value)) {
    if (value.length === 1 && isObject(value[0]) && !ARRAYS.includes(key)) return unblocked(value[0], key);
    const items = value.flatMap((item) => unblocked(item, "") ?? []);
    return items.length > 0 ? items : undefined;
  }
  if (!isObject(value)) return value === "" || (value === 0 && NEVER_ZERO.includes(key)) ? undefined : value;
  // An empty query or header is a value, unless something else says what to write.
  const keepsEmpty =
    !asText(value.expression) && value.operation !== "remove" && (key === "query" || "operation" in value);
  const pairs = Object.entries(value)
    .map(([name, inner]) => [
      name,
      name === "value" && inner === "" && keepsEmpty ? inner : unblocked(inner, name),
    ])
    .filter(([, inner]) => inner !== undefined);
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

type Reader = (values: JsonObject, ofType: (type: string) => JsonObject[]) => JsonObject;

/** These are read along with another resource. */
const PARTS = ["filter", "list_item"];
const asItIs: Reader = (values) => values;

const READERS: Record<string, Reader> = {
  ruleset: (values) => ({ ...values, rules: asArray(values.rules).map(asObject).map(apiRule) }),
  access_rule: asItIs,
  user_agent_blocking_rule: asItIs,
  zone_lockdown: asItIs,
  firewall_rule: ({ filter_id: id, ...values }, ofType) => ({
    ...values,
    action: asObject(values.action).mode ?? values.action,
    filter: values.filter ?? ofType("filter").find((filter) => filter.id === id) ?? {},
  }),
  rate_limit: ({ bypass_url_patterns: bypass, match, ...values }) => {
    const { request, response, headers } = asObject(match);
    const { url_pattern: url, ...asked } = asObject(request);
    const { statuses: status, headers: responseHeaders = headers, ...answered } = asObject(response);
    return {
      bypass: asArray(bypass).map((value) => ({ value })),
      ...values,
      match: { request: { url, ...asked }, response: { status, ...answered }, headers: responseHeaders },
    };
  },
  page_rule: ({ target, actions, ...values }) => ({
    ...values,
    targets: [{ constraint: { value: target } }],
    actions: Object.entries(asObject(actions))
      .filter(([, value]) => value)
      .map(([id, value]) => ({ id, value })),
  }),
  list: ({ item, items, ...values }, ofType) => ({
    ...values,
    items: [
      ...asArray(item ?? items).map((each) => asObject(each).value ?? each),
      ...ofType("list_item").filter(({ list_id: id }) => id !== undefined && id === values.id),
    ].map((each) => ({ [String(values.kind)]: asObject(each)[String(values.kind)] })),
  }),
};

function apiRule(rule: JsonObject): JsonObject {
  if (!isObject(rule.action_parameters)) return rule;
  const { headers, rules, overrides, ...others } = rule.action_parameters;
  const isSetting = rule.action === "set_cache_settings" || rule.action === "set_config";
  const parameters = Object.fromEntries(Object.entries(others).filter(([, value]) => isSetting || value));
  if (Array.isArray(headers))
    parameters.headers = Object.fromEntries(headers.map(asObject).map(({ name, ...edit }) => [name, edit]));
  else if (headers) parameters.headers = headers;
  if (rules) {
    const ids = (value: unknown) => asText(value)?.split(/\s*,\s*/) ?? value;
    parameters.rules = Object.fromEntries(
      Object.entries(asObject(rules)).map(([set, value]) => [set, ids(value)]),
    );
  }
  if (overrides) parameters.overrides = withEnabled(asObject(overrides));
  return { ...rule, action_parameters: parameters };
}

/** Version 3 says `status = "disabled"`. */
function withEnabled({ status, ...override }: JsonObject): JsonObject {
  for (const key of ["rules", "categories"])
    if (override[key]) override[key] = asArray(override[key]).map(asObject).map(withEnabled);
  return status === "enabled" || status === "disabled"
    ? { ...override, enabled: status === "enabled" }
    : override;
}
