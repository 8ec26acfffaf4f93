import { OTHER } from "../../worker/analytics/datasets.ts";
import { TAKES_RULE_TTL } from "../../worker/cache/policy/statuses.ts";
import type { ListedRule } from "../../worker/trace/wire.ts";
import { MISS_REASONS } from "./miss-reasons.ts";
import { type Advice, cutCautions, isPath, isValue, ruleToml } from "./syntax.ts";

/** As the `requests` dataset labels it. */
export interface Miss {
  host: string;
  path: string;
  reason: string;
  status: string;
}

/** A form on the page posts to its path, and must keep its cookies. */
const IS_READ = 'http.request.method in {"GET" "HEAD"}';
/** Goes by names, such as PHPSESSID, shop_session, connect.sid and wordpress_logged_in. */
const HAS_NO_SESSION =
  'not http.cookie matches "(?i)((sess|auth|login|logged|remember|token|jwt|cart)[^;=]*|sid)="';

const SHARING = [
  "This may be a personal page. Paste it only if every signed-out visitor may see the same copy.",
  "For them the origin gets no cookie here and can set none, which breaks a form with a CSRF token, or a language or currency kept in a cookie.",
  "Check that the pattern matches the name of your session cookie, or signed-in visitors will see this page signed out.",
];
const EMPTIES_CACHE = "Adding or changing any cache rule empties the whole cache.";

/** Why a URL missed, and the rule that would end that, if one would and it is not among the `live` rules. */
export function cacheRuleFor({ host, path, reason, status }: Miss, live: ListedRule[] = []): Advice {
  const known = new Map(Object.entries(MISS_REASONS)).get(reason);
  const { why, fix } = known ?? { why: "Too many reasons were mixed here to name one.", fix: undefined };
  const noRule = (because = "") => ({ effect: `${why} ${because}`.trim(), cautions: [] });
  if (!fix) return noRule();
  if (host === OTHER || path === OTHER)
    return noRule("These are rare URLs counted together, so no one rule fits.");
  // A 304 is Merlon's answer to the visitor's own validator, in place of a 200.
  if (status !== "304" && !TAKES_RULE_TTL.has(Number(status)))
    return noRule(`It mostly answers ${status}, which is not worth storing.`);

  const tests = [isValue("http.host", host), isPath(path), ...(fix.shares ? [IS_READ, HAS_NO_SESSION] : [])];
  const expression = tests.join(" and ");
  const pasted = live.find(
    (rule) => rule.enabled && rule.expression === expression && rule.description?.startsWith(fix.name),
  );
  if (pasted) {
    const rest = fix.shares ? "from visitors with a session cookie" : "the first for their query string";
    return noRule(
      `The rule for this is already live, as ${pasted.id}. These misses are older than it, or ${rest}.`,
    );
  }
  return {
    effect: `${why} ${fix.effect}`,
    toml: ruleToml(fix.name, expression, "set_cache_settings", fix.settings),
    cautions: [
      ...(fix.shares ? SHARING : []),
      ...(fix.caution ? [fix.caution] : []),
      ...cutCautions({ host, path }),
      EMPTIES_CACHE,
    ],
  };
}
