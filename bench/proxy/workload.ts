import { makeWorkload } from "../rules/workload.ts";

export const RULES = 100;
export const TARGET = "/cameras/mirrorless?q=wide%20angle&sort=price";

/** The workload's first rules that need none of Cloudflare's own fields, which plain workerd lacks. */
export function firewallRules() {
  const local = makeWorkload(RULES * 3, 1).rules.filter(
    ({ expression }) => !/ip\.src\.|cf\.client/.test(expression),
  );
  return local.slice(0, RULES).map(({ id, expression }) => ({ id, expression, action: "block" }));
}
