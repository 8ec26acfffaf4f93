import type { Config } from "../config/schema.ts";
import { RequestHeaders } from "../http/request-headers.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { sameSecret } from "../util/bytes.ts";

/** The dashboard and the API exist only with a token, and only on the admin host if one is named. */
export function isAdminOpen({ admin }: Config, { env, facts }: Exchange): boolean {
  return Boolean(env.MERLON_ADMIN_TOKEN?.trim()) && (admin.host === undefined || admin.host === facts.host);
}

export async function hasAdminToken(config: Config, exchange: Exchange): Promise<boolean> {
  return isAdminOpen(config, exchange) && carriesAdminToken(exchange);
}

/** Keeps the token from an origin, when a mistyped URL brings it to the site. */
export async function dropAdminToken(exchange: Exchange): Promise<void> {
  if (!(await carriesAdminToken(exchange))) return;
  const headers = new Headers(exchange.facts.headers.raw);
  headers.delete("authorization");
  exchange.facts = { ...exchange.facts, headers: new RequestHeaders(headers) };
}

/** A bearer token only: a cookie would be sent by any page that could make the owner's browser ask. */
async function carriesAdminToken({ facts, env }: Exchange): Promise<boolean> {
  const [, offered] = /^Bearer +(.+)$/i.exec(facts.headers.get("authorization") ?? "") ?? [];
  // A secret pasted or piped in often ends in a line break, which no header can carry.
  return offered !== undefined && sameSecret(env.MERLON_ADMIN_TOKEN?.trim() ?? "", offered);
}
