// How each kind of client is banned, and whether it already is.
import ipaddr from "ipaddr.js";
import type { ClientGroup } from "../../worker/analytics/clients/wire.ts";
import type { Change } from "../../worker/live/wire.ts";
import { clientNetwork } from "../../worker/util/address.ts";
import { isValue } from "./syntax.ts";

export interface BanPlan {
  route: "/bans" | "/rules";
  body: { address: string } | { expression: string; action: "block" };
  /** What the owner must agree to first. */
  caution: string | undefined;
}

function blockOf(text: string) {
  const cidr = text.includes("/") ? text : `${text}/${text.includes(":") ? 128 : 32}`;
  return ipaddr.isValidCIDR(cidr) ? ipaddr.parseCIDR(cidr) : undefined;
}

/** Each is an address or a range. */
export function covers(outer: string, inner: string): boolean {
  const [wide, narrow] = [blockOf(outer), blockOf(inner)];
  if (!wide || !narrow || wide[0].kind() !== narrow[0].kind()) return false;
  return wide[1] <= narrow[1] && narrow[0].match(wide);
}

export function ownAddressCaution(banned: string, own: string | null): string | undefined {
  if (!own || !covers(banned, own)) return undefined;
  return `This covers your own address, ${own}. The site would refuse you, though this dashboard would stay open.`;
}

/** An address or a range gets a ban, and a network or a user agent a blocking rule. `own` is the owner's address. */
export function planBan(group: ClientGroup, client: string, own: string | null): BanPlan {
  if (group === "address" || group === "range") {
    const address = group === "address" ? clientNetwork(client) : client;
    return { route: "/bans", body: { address }, caution: ownAddressCaution(address, own) };
  }
  const isNetwork = group === "network";
  const expression = isNetwork
    ? `ip.src.asnum eq ${Number.parseInt(client.slice("AS".length), 10)}`
    : isValue("http.user_agent", client);
  const caution = isNetwork
    ? "This blocks everyone in the network, which may be a whole provider's customers."
    : "This blocks everyone who sends this user agent, and attackers often copy a real browser's.";
  return { route: "/rules", body: { expression, action: "block" }, caution };
}

/** The change that already does what the plan would. */
export function banInForce({ body }: BanPlan, changes: Change[]): Change | undefined {
  const working = changes.filter(({ fault }) => !fault);
  if ("expression" in body) {
    return working.find(
      (change) =>
        change.kind === "rule" &&
        change.rule.action === "block" &&
        !change.rule.ratelimit &&
        change.rule.expression === body.expression,
    );
  }
  return (
    working.find((change) => change.kind === "ban" && change.address === body.address) ??
    // Thousands of bans may be in force, and only a range can cover another's address.
    working.find(
      (change) =>
        change.kind === "ban" && change.address.includes("/") && covers(change.address, body.address),
    )
  );
}
