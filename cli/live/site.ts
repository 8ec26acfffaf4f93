// Calls a running site's API.
import { messageOf } from "../../worker/util/log.ts";
import { UserError } from "../command.ts";
import { printable } from "../printable.ts";

export const SITE_OPTIONS = { site: { type: "string" }, json: { type: "boolean" } } as const;
export const SITE_HELP = `  --site URL       Where Merlon's API is. Default: MERLON_SITE
  --json           Print the API's answer`;

/** A purge also fails in Cloudflare's shape, whose message names the target at fault. */
interface Failure {
  error?: string;
  errors?: { message: string }[];
}

/** Long enough for a feed to be fetched. */
const DEADLINE_MS = 45_000;

export type Call = <Answer>(method: string, path: string, body?: unknown) => Promise<Answer>;

export function siteAt(base = process.env.MERLON_SITE?.trim()): Call {
  if (!base) throw new UserError("say where Merlon runs, with --site https://example.com or MERLON_SITE.");
  if (!/^https?:\/\//i.test(base) || !URL.canParse(base))
    throw new UserError(`"${base}" is not a URL such as https://example.com`);
  const { origin } = new URL(base);
  const variable = ["MERLON_ADMIN_TOKEN", "MERLON_READ_TOKEN"].find((name) => process.env[name]?.trim());
  if (!variable)
    throw new UserError(
      "set MERLON_ADMIN_TOKEN to the site's admin token, or MERLON_READ_TOKEN only to look.",
    );
  const token = process.env[variable]?.trim() ?? "";
  if (!/^[\x20-\x7e]+$/.test(token))
    throw new UserError(`${variable} holds characters that a header cannot.`);

  return async <Answer>(method: string, path: string, body?: unknown) => {
    const response = await fetch(`${origin}/_merlon/api/${path}`, {
      method,
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify(body),
      redirect: "manual",
      signal: AbortSignal.timeout(DEADLINE_MS),
    }).catch((error: Error) => {
      throw new UserError(`cannot reach ${origin}: ${messageOf(error.cause ?? error)}`);
    });
    const [read] = await Promise.allSettled([response.json() as Promise<Failure | null>]);
    const answer = read.status === "fulfilled" ? read.value : undefined;
    // Every answer of the API has this header, which tells it from a site that answers 200 to anything.
    const isMerlon = response.headers.get("cache-control") === "no-store" && answer && !("status" in answer);
    if (response.ok && isMerlon) return answer as Answer;
    // The firewall sees a call only when its token is wrong.
    if (response.status === 401 || response.headers.has("merlon-request-id"))
      throw new UserError(`${origin} refused the token in ${variable}.`);
    const cause = isMerlon && (answer.errors?.[0]?.message ?? answer.error);
    if (cause) throw new UserError(cause.split("\n").map(printable).join("\n"));
    const location = response.headers.get("location");
    if (location)
      throw new UserError(`${origin} redirects to ${printable(location)}. Name that site with --site.`);
    throw new UserError(
      `${origin} answered ${response.status}, not as Merlon's API would. Is ${variable} set there, is Merlon up to date, and does [admin] host name another host?`,
    );
  };
}

export const TERMS_OPTIONS = { for: { type: "string" }, reason: { type: "string" } } as const;
const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

export function secondsOf(option: string, duration: string): number {
  const [, count, unit = ""] = /^(\d+)([smhdw])$/.exec(duration) ?? [];
  const seconds = Number(count) * (UNIT_SECONDS[unit] ?? 0);
  if (seconds >= 1 && seconds <= 365 * 86_400) return seconds;
  throw new UserError(
    `--${option} takes a time from 1s to 365d, such as 90s, 15m, 12h or 7d, not "${duration}".`,
  );
}

export function termsOf(options: { for?: string | undefined; reason?: string | undefined }, usual?: string) {
  const duration = options.for ?? usual;
  return { seconds: duration === undefined ? undefined : secondsOf("for", duration), reason: options.reason };
}
