// Which live changes bore on a traced request.
import type { Nearness } from "../engine/similar.ts";
import type { Live } from "../live/live.ts";
import { changesOf, keyOf, type ListEntry, type LiveRecord } from "../live/records.ts";
import type { Change } from "../live/wire.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import type { RequestFacts } from "../pipeline/facts.ts";
import { addressSet } from "../util/address.ts";

export function changesBearingOn(
  { facts, report, live: snapshot }: Exchange,
  { state }: Live,
  similar: Nearness[] = [],
): Change[] {
  const { rules } = snapshot ?? {};
  const matched = new Set(report.matched?.map(({ id }) => id));
  const keys = new Set([
    "mode",
    ...state.bans.covering(facts.clientIp ?? "", facts.now).map(keyOf),
    ...(rules?.rules ?? []).flatMap(({ id, path }) => (matched.has(id) ? path : [])),
    ...(rules?.exceptions?.matching(facts).map(rules.exceptions.keyAt) ?? []),
  ]);
  const isNear = ({ list, item }: ListEntry) =>
    similar.some(
      ({ nearest, within, ...each }) =>
        each.list === list && nearest?.entry === item && nearest.distance <= within,
    );
  const bears = (record: LiveRecord) =>
    record.kind === "entry" ? describes(record.item, facts) || isNear(record) : keys.has(keyOf(record));
  return changesOf(state.current(facts.now).filter((record) => !record.fault && bears(record)));
}

/** Whether a list's item is one of the things about this request that lists commonly hold. */
function describes(item: string, { clientIp, host, path, headers, cf }: RequestFacts): boolean {
  if ([clientIp, host, path, headers.get("user-agent"), cf?.country, cf?.asn?.toString()].includes(item))
    return true;
  if (item.startsWith("*.")) return host.endsWith(item.slice(1));
  return clientIp !== undefined && item.includes("/") && addressSet([item])(clientIp);
}
