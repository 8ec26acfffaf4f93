import * as v from "valibot";
import type { ConfigProblem } from "./problems.ts";
import type { Config } from "./schema.ts";
import { secretName } from "./secrets.ts";
import { described, flag, listOf, text, wholeNumber } from "./values.ts";

export const isWebhookUrl = (url: string) => /^https?:$/.test(URL.parse(url)?.protocol ?? "");

const threshold = (fallback: number, what: string) =>
  v.optional(described(wholeNumber(0, 1_000_000_000), `${what} 0 turns this alert off.`), fallback);

const loginPath = v.pipe(text(512), v.startsWith("/", 'must be a path, such as "/login"'));

export const alertsSchema = v.optional(
  v.pipe(
    v.strictObject({
      secret: v.optional(described(secretName, "The name of the variable that holds the webhook's URL.")),
      url: v.optional(
        described(
          v.pipe(text(2048), v.check(isWebhookUrl, "must be a URL that starts with https:// or http://")),
          "The webhook's URL, if it may stand in this file.",
        ),
      ),
      name: v.optional(described(text(100), "What alerts call this site. Default: a host that it serves.")),
      blocks: threshold(100, "Blocked requests in five minutes."),
      failed_logins: threshold(50, "Failed logins in five minutes."),
      origin_failures: threshold(5, "A server's 5xx or missing answers in five minutes, if a fifth of all."),
      degradations: threshold(3, "Failures of one of Merlon's parts in five minutes."),
      daily_requests: threshold(
        100_000,
        "The plan's daily quota on Cloudflare, of which 80% raises an alert.",
      ),
      vitals: flag(true, "Alert when a Web Vital gets lastingly worse."),
      login_paths: v.optional(
        described(listOf(loginPath, 32), "Where logins are posted. Default: any path that looks like it."),
      ),
      login_statuses: v.optional(
        described(listOf(wholeNumber(200, 599), 16), "How the origin answers a login that failed."),
        [400, 401, 403, 422],
      ),
    }),
    v.check(
      ({ secret, url }) => (secret === undefined) !== (url === undefined),
      'needs either `secret`, such as "ALERT_WEBHOOK", or `url`, and not both',
    ),
  ),
);

export type AlertsConfig = NonNullable<v.InferOutput<typeof alertsSchema>>;

export function alertsWithoutAnalytics({ alerts, analytics }: Config): ConfigProblem[] {
  if (!alerts || analytics.enabled) return [];
  return [
    {
      path: ["alerts"],
      message: "alerts are raised from analytics, which is off",
      hint: "Set `enabled = true` under [analytics].",
    },
  ];
}
