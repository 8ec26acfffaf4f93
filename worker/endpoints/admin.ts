// Who may use the dashboard and the API.
import type { Config } from "../config/schema.ts";
import { createLimiter } from "../firewall/rate-limit/limiter.ts";
import type { Quota } from "../firewall/rate-limit/window.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import type { Env } from "../runtime.ts";
import { clientNetwork } from "../util/address.ts";
import { sameSecret, sha256, toHex } from "../util/bytes.ts";

type Role = "admin" | "reader";
/** `waitMs` is set while the client has guessed too often. */
export type Access = { role: Role; waitMs?: undefined } | { role?: undefined; waitMs?: number };

const GUESSES: Quota = { limit: 10, periodMs: 300_000, mitigationMs: 300_000 };
const MAX_REMEMBERED = 1024;

// A secret pasted or piped in often ends in a line break, which no header can carry.
const adminToken = (env: Env) => env.MERLON_ADMIN_TOKEN?.trim();
const readToken = (env: Env) => env.MERLON_READ_TOKEN?.trim();

export const hasTokens = (env: Env) => Boolean(adminToken(env) || readToken(env));

/** The dashboard and the API exist only with a token, and only on the admin host if one is named. */
export function isAdminOpen({ admin }: Config, { env, facts }: Exchange): boolean {
  return hasTokens(env) && (admin.host === undefined || admin.host === facts.host);
}

/** Returns what a request's token allows. Asking twice about one request counts one guess. */
export function createGate(): (exchange: Exchange) => Promise<Access> {
  const limiter = createLimiter();
  const signedIn = new Set<string>();
  const guessed = new Set<string>();

  async function decide(exchange: Exchange): Promise<Access> {
    const offered = bearerOf(exchange);
    if (offered === undefined) return {};
    const role = await roleOf(offered, exchange.env);
    const client = clientNetwork(exchange.facts.clientIp);
    // Clients with no address would share one count, and any of them could lock the owner out.
    if (client === "") return role ? { role } : {};
    const attempt = toHex(await sha256(`${client} ${offered}`));
    // An owner who has signed in stays in, though a guesser shares their address.
    if (role && signedIn.has(attempt)) return { role };
    // A script that repeats a token from before its rotation is making one guess.
    const cost = role || guessed.has(attempt) ? 0 : 1;
    if (!role) remember(guessed, attempt);
    const check = { key: JSON.stringify([null, "token guesses", client]), quota: GUESSES };
    const waitMs = await limiter(exchange, check, { cost, ask: true }, exchange.facts.now);
    // The right token waits too, or the answer would still tell a good guess from a bad one.
    if (waitMs > 0) return { waitMs };
    if (!role) return {};
    remember(signedIn, attempt);
    return { role };
  }

  return (exchange) => (exchange.access ??= decide(exchange));
}

function remember(recent: Set<string>, attempt: string): void {
  const [oldest = ""] = recent;
  if (recent.add(attempt).size > MAX_REMEMBERED) recent.delete(oldest);
}

/** It counts no guess, so its answer must reach only a caller that the gate has let in. */
export async function roleOfCaller(exchange: Exchange): Promise<Role | undefined> {
  const offered = bearerOf(exchange);
  return offered === undefined ? undefined : roleOf(offered, exchange.env);
}

/** Keeps the tokens from an origin, when a mistyped URL brings one to the site. */
export async function dropToken(exchange: Exchange): Promise<void> {
  if (!(await roleOfCaller(exchange))) return;
  exchange.facts = { ...exchange.facts, headers: exchange.facts.headers.without("authorization") };
}

/** A bearer token only: a cookie would be sent by any page that could make the owner's browser ask. */
function bearerOf({ facts }: Exchange): string | undefined {
  return /^Bearer +(.+)$/i.exec(facts.headers.get("authorization") ?? "")?.[1];
}

async function roleOf(offered: string, env: Env): Promise<Role | undefined> {
  const [isAdmin, isReader] = await Promise.all(
    [adminToken(env), readToken(env)].map((token) => Boolean(token) && sameSecret(token ?? "", offered)),
  );
  if (isAdmin) return "admin";
  return isReader ? "reader" : undefined;
}
