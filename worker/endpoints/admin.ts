import type { Config } from "../config/schema.ts";
import { sameSecret } from "../http/bytes.ts";
import type { Exchange } from "../http/exchange.ts";

/** The dashboard and the API exist only with a token, and only on the admin host if one is named. */
export function isAdminOpen({ admin }: Config, { env, facts }: Exchange): boolean {
  return Boolean(env.MERLON_ADMIN_TOKEN?.trim()) && (admin.host === undefined || admin.host === facts.host);
}

/** A bearer token only: a cookie would be sent by any page that could make the owner's browser ask. */
export async function hasAdminToken(config: Config, exchange: Exchange): Promise<boolean> {
  const [, offered] = /^Bearer +(.+)$/i.exec(exchange.facts.headers.get("authorization") ?? "") ?? [];
  if (offered === undefined || !isAdminOpen(config, exchange)) return false;
  // A secret pasted or piped in often ends in a line break, which no header can carry.
  return sameSecret(exchange.env.MERLON_ADMIN_TOKEN?.trim() ?? "", offered);
}
