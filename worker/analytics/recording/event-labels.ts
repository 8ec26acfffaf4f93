import type { StoredEvent } from "../wire.ts";

/** An event's labels in the `firewall` dataset. */
export function eventLabels(event: StoredEvent): string[] {
  const { host, path, method, country, network, rule, source, action, enforced, finding } = event;
  const mode = enforced ? "enforced" : "observed";
  return [
    host,
    path,
    method,
    country,
    network,
    rule,
    source,
    action,
    mode,
    finding?.attack ?? "",
    finding?.field ?? "",
  ];
}
