import { type AlertsConfig, isWebhookUrl } from "../../config/alerts.ts";
import { secretValue } from "../../config/secrets.ts";
import type { Env } from "../../runtime.ts";
import { messageOf } from "../../util/log.ts";
import { clip } from "../recording/labels.ts";

const DEADLINE_MS = 10_000;
/** Discord takes 2,000 characters. */
const MAX_LENGTH = 1900;
const MAX_QUOTED_LENGTH = 200;
/** All but printable ASCII; what ends a code span, or starts a mention or an entity; and the slashes that make a link. */
const UNSAFE = /[^ -~\u2026]|[`\\<>&@]|(?<=:)\/|(?<=www)\./giu;

/** Text that Merlon did not write, as a code span in which no chat service finds markup. */
export function quoted(text: string): string {
  const escaped = text
    .toWellFormed()
    .replace(UNSAFE, (found) => (found === "." ? "%2E" : encodeURIComponent(found)));
  return `\`${clip(escaped, MAX_QUOTED_LENGTH) || "?"}\``;
}

export const messageFor = (site: string, text: string) =>
  clip(`Merlon on ${quoted(site)}: ${text}`, MAX_LENGTH);

/** Slack reads `text` and Discord `content`, and each passes over the other's keys. */
const payloadOf = (message: string) => ({
  text: message,
  parse: "none",
  unfurl_links: false,
  content: message,
  allowed_mentions: { parse: [] },
});

/** Resolves to why it failed, or to nothing. The cause never holds the URL, which is a credential. */
export async function post(
  { url, secret }: AlertsConfig,
  env: Env,
  message: string,
): Promise<string | undefined> {
  const target = url ?? secretValue(env, secret ?? "") ?? "";
  if (!isWebhookUrl(target)) return `The variable ${secret} does not hold a URL.`;
  try {
    const response = await fetch(target, {
      method: "POST",
      headers: { "content-type": "application/json", "user-agent": "Merlon" },
      body: JSON.stringify(payloadOf(message)),
      redirect: "manual",
      signal: AbortSignal.timeout(DEADLINE_MS),
    });
    await response.body?.cancel();
    return response.ok ? undefined : `The webhook answered ${response.status}.`;
  } catch (error) {
    return `The webhook cannot be reached: ${messageOf(error).replaceAll(target, "its URL")}`;
  }
}
