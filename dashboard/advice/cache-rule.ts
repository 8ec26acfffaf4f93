import { OTHER } from "../../worker/analytics/datasets.ts";
import { TAKES_RULE_TTL } from "../../worker/cache/policy/statuses.ts";
import { MISS_REASONS } from "./miss-reasons.ts";
import { type Advice, cutCautions, isPath, isValue, ruleToml } from "./syntax.ts";

/** As the `requests` dataset labels it. */
export interface Miss {
  host: string;
  path: string;
  reason: string;
  status: string;
}

const SHARING = {
  "without-cookies":
    "This may be a personal page. Visitors who send no cookie will all get one copy, so paste it only if nothing in it depends on who asks.",
  everyone:
    "This may be a personal page. Signed-in visitors will get one another's copy, so paste it only if it is the same for everyone.",
};

/** Why a URL missed, and the rule that would end that, if one would. */
export function cacheRuleFor({ host, path, reason, status }: Miss): Advice {
  const known = new Map(Object.entries(MISS_REASONS)).get(reason);
  const { why, fix } = known ?? { why: "Too many reasons were mixed here to name one.", fix: undefined };
  const noRule = (because = "") => ({ effect: `${why} ${because}`.trim(), cautions: [] });
  if (!fix) return noRule();
  if (host === OTHER || path === OTHER)
    return noRule("These are rare URLs counted together, so no one rule fits.");
  // A 304 is Merlon's answer to the visitor's own validator, in place of a 200.
  if (status !== "304" && !TAKES_RULE_TTL.has(Number(status)))
    return noRule(`It mostly answers ${status}, which is not worth storing.`);

  const tests = [isValue("http.host", host), isPath(path)];
  if (fix.shares === "without-cookies") tests.push('http.cookie eq ""');
  return {
    effect: `${why} ${fix.effect}`,
    toml: ruleToml("cache", tests.join(" and "), "set_cache_settings", fix.settings),
    cautions: [fix.shares && SHARING[fix.shares], fix.caution, ...cutCautions({ host, path })].filter(
      (caution) => caution !== undefined,
    ),
  };
}
