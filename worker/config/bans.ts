import * as v from "valibot";
import type { ConfigProblem } from "./problems.ts";
import type { Config } from "./schema.ts";
import { suggest } from "./suggest.ts";
import { described, flag, listOf, text, wholeNumber } from "./values.ts";

export const YEAR_SECONDS = 31_536_000;

const autoSchema = v.strictObject({
  blocks: v.optional(described(wholeNumber(1, 10_000), "How many blocked requests earn a ban."), 5),
  period: v.optional(described(wholeNumber(1, 86_400), "The seconds within which they must come."), 60),
  seconds: v.optional(
    described(wholeNumber(1, YEAR_SECONDS), "How long a first ban lasts. Each further one doubles it."),
    600,
  ),
  max_seconds: v.optional(described(wholeNumber(1, YEAR_SECONDS), "Where the doubling stops."), 604_800),
  trusted_lists: v.optional(
    described(listOf(text(64), 16), "Names of lists of addresses that are never banned automatically."),
    [],
  ),
  count_rate_limits: flag(false, "Count a request that a rate limit refused as a block too."),
});
export type AutoBanConfig = v.InferOutput<typeof autoSchema>;

export const bansSchema = v.optional(
  v.strictObject({ auto: v.optional(described(autoSchema, "Ban clients that keep being blocked.")) }),
  {},
);

export function unknownTrustedLists({ bans, lists }: Config): ConfigProblem[] {
  return (bans.auto?.trusted_lists ?? []).flatMap((name, index) => {
    if (lists.values[name]?.kind === "ip") return [];
    const path = ["bans", "auto", "trusted_lists", index];
    const hint = name in lists.values ? undefined : suggest(name, Object.keys(lists.values));
    return [{ path, message: `"${name}" is not a list of addresses in [lists]`, hint }];
  });
}
