// A Page Rule becomes a redirect, or a rule for each phase that its settings belong to.

import { PHASES } from "../../worker/config/rules.ts";
import { asArray, asNumber, asObject, asText, type JsonObject } from "../loose-json.ts";
import { escapeRegExp } from "../regexp.ts";
import type { Drafted } from "./imported.ts";
import { allOf, literal, noneOf, type UrlPattern, urlPattern } from "./url-patterns.ts";

interface PageRule {
  record: JsonObject;
  pattern: UrlPattern;
  settings: Map<string, unknown>;
  enabled: boolean;
  redirects: boolean;
}

/** What Cloudflare caches without Cache Everything. A Page Rule's lifetimes apply to nothing else. */
const STATIC_EXTENSIONS =
  `7z apk avi avif bin bmp bz2 class css csv dmg doc docx ejs eot eps exe flac gif gz ico iso jar
  jpeg jpg js mid midi mkv mp3 mp4 ogg otf pdf pict pls png ppt pptx ps rar svg svgz swf tar tif tiff ttf webm webp
  woff woff2 xls xlsx zip zst`.split(/\s+/);
/** Without one of these, a rule could share a page that was kept apart or never stored. */
const CACHE_GUARDS = ["cache_on_cookie", "cache_key", "cache_key_fields", "cache_ttl_by_status"];

export function draftPageRules(records: JsonObject[]): Drafted[] {
  const rules = records.toSorted((a, b) => Number(b.priority ?? 1) - Number(a.priority ?? 1)).map(read);
  return rules.flatMap((rule, index) => {
    // Only the highest Page Rule that matches applies. A redirect above has ended the request already.
    const above = rules
      .slice(0, index)
      .filter((other) => other.enabled && !other.redirects && mayOverlap(rule.pattern, other.pattern))
      .map(({ pattern }) => pattern.condition);
    return draftsOf(rule, allOf([rule.pattern.condition, noneOf(above)]));
  });
}

function read(record: JsonObject): PageRule {
  const target = asText(asObject(asObject(asArray(record.targets)[0]).constraint).value) ?? "";
  const actions = asArray(record.actions).map(asObject);
  const settings = new Map(actions.map(({ id, value }) => [String(id), value]));
  const redirects = settings.has("forwarding_url") || settings.has("always_use_https");
  return {
    record,
    pattern: urlPattern(target, "http.request.uri"),
    settings,
    enabled: record.status !== "disabled",
    redirects,
  };
}

const mayOverlap = (a: UrlPattern, b: UrlPattern) =>
  a.prefix.startsWith(b.prefix) || b.prefix.startsWith(a.prefix);

function draftsOf({ record, pattern, settings: all, enabled }: PageRule, expression: string): Drafted[] {
  const left = new Map(all);
  const take = (id: string) => {
    const value = left.get(id) ?? (left.has(id) || undefined);
    left.delete(id);
    return value;
  };
  const drafts: Drafted[] = [];
  const add = (action: string, action_parameters: JsonObject, condition?: string | false) => {
    const rule = {
      id: record.id,
      enabled,
      expression: allOf([condition, expression]),
      action,
      action_parameters,
    };
    const draft: Drafted = { record, rule, notes: [] };
    drafts.push(draft);
    return draft;
  };

  const { url, status_code } = asObject(take("forwarding_url"));
  if (url)
    add("redirect", {
      from_value: { target_url: targetOf(String(url), pattern), status_code: Number(status_code ?? 301) },
    });
  if (take("always_use_https")) {
    const target_url = { expression: 'concat("https://", http.host, http.request.uri)' };
    add(
      "redirect",
      { from_value: { target_url, status_code: 301 } },
      !expression.startsWith("not ssl") && "not ssl",
    );
  }

  const [hostHeader, host] = [take("host_header_override"), take("resolve_override")];
  if (hostHeader || host)
    add("route", {
      ...(hostHeader ? { host_header: hostHeader } : {}),
      ...(host ? { origin: { host } } : {}),
    });

  if (take("disable_security") || (left.get("waf") === "off" && take("waf"))) {
    const { rule, notes } = add("skip", { phases: [PHASES.managed] });
    rule.phase = PHASES.custom;
    notes.push([
      "changed",
      "in place of Cloudflare's security features, it skips Merlon's managed rules and attack score",
    ]);
  }

  const level = left.get("cache_level") === "basic" ? undefined : take("cache_level");
  const cache = cacheSettings(level, take);
  if (Object.keys(cache).length > 0) {
    const isStaticOnly = level !== "cache_everything" && level !== "bypass";
    const onlyStatic = `http.request.uri.path.extension in {${STATIC_EXTENSIONS.map(literal).join(" ")}}`;
    const { notes } = add("set_cache_settings", cache, isStaticOnly && onlyStatic);
    const lost = level === "bypass" ? [] : CACHE_GUARDS.filter((id) => left.has(id));
    if (lost.length > 0)
      notes.push([
        "disabled",
        `without \`${lost.join("` and `")}\`, one visitor could be served another's copy`,
      ]);
  }
  const cookies = asText(take("bypass_cache_on_cookie"));
  if (cookies) {
    const escaped = (text: string) => text.replace(/[^\w-]/g, escapeRegExp);
    const names = cookies.split("|").map((name) => name.trim().split(/\.?\*/).map(escaped).join("[^=;]*"));
    add("set_cache_settings", { cache: false }, `http.cookie matches r#"(?:^|;) *(?:${names.join("|")})="#`);
  }

  const lost = `Merlon has no setting ${[...left.keys()].join(" or ")}`;
  const [first] = drafts;
  if (!first)
    return [
      {
        record,
        rule: { id: record.id, expression },
        notes: [["left-out", left.size > 0 ? lost : "it changes nothing"]],
      },
    ];
  if (left.size > 0) first.notes.push(["changed", lost]);
  return drafts;
}

/** `$1` is what the first star matched. */
function targetOf(url: string, { subject, wildcard }: UrlPattern): JsonObject {
  if (!/\$\d/.test(url)) return { value: url };
  const replacement = url.replace(/\$(\d)?/g, (_, star) => (star ? `\${${star}}` : "$$"));
  return { expression: `wildcard_replace(${subject}, ${wildcard}, ${literal(replacement)})` };
}

function cacheSettings(level: unknown, take: (id: string) => unknown): JsonObject {
  const isOn = (id: string) => take(id) === "on" || undefined;
  // Zero means that the origin's headers hold.
  const lifetime = (id: string) => {
    const seconds = asNumber(take(id));
    return seconds && level !== "bypass" ? { mode: "override_origin", default: seconds } : undefined;
  };
  const set = (settings: JsonObject) =>
    Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
  const key = set({
    cache_by_device_type: isOn("cache_by_device_type"),
    cache_deception_armor: isOn("cache_deception_armor"),
    ignore_query_strings_order: isOn("sort_query_string_for_cache"),
    custom_key: level === "simplified" ? { query_string: { exclude: { all: true } } } : undefined,
  });
  const control = take("explicit_cache_control");
  return set({
    cache: level === "bypass" ? false : level === "cache_everything" || undefined,
    edge_ttl: lifetime("edge_cache_ttl"),
    browser_ttl: lifetime("browser_cache_ttl"),
    cache_key: Object.keys(key).length > 0 ? key : undefined,
    respect_strong_etags: isOn("respect_strong_etag"),
    origin_cache_control: control === "off" ? false : undefined,
  });
}
