import { createStore } from "./store.ts";

const TIMEOUT_MS = 60_000;

/** Held here alone, never in storage or a cookie, where the site's own scripts could read it. */
let token = "";

export const session = createStore<{ signedIn: boolean; refused?: boolean }>({ signedIn: false });

export function signIn(offered: string): void {
  token = offered.trim();
  // `fetch` would throw on a token that no header can carry.
  if (/^[\x20-\x7e\xa0-\xff]+$/.test(token)) session.set({ signedIn: true });
  else signOut({ refused: true });
}

export function signOut({ refused = false } = {}): void {
  token = "";
  session.set({ signedIn: false, refused });
}

/** The right token skips the firewall, so an answer from the firewall also means a wrong one. */
const isRefusal = ({ status, headers }: Response) => status === 401 || headers.has("merlon-request-id");

/** Calls a route under /_merlon/api, by default with POST if there is a body. What it throws is fit to show. */
export async function callApi<Answer>(
  route: string,
  body?: object,
  method = body ? "POST" : "GET",
): Promise<Answer> {
  const sent = token;
  const response = await fetch(`api${route}`, {
    method,
    headers: { authorization: `Bearer ${sent}`, ...(body && { "content-type": "application/json" }) },
    body: body ? JSON.stringify(body) : null,
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error("Merlon did not answer. Check that it is running, and that you are online.");
  });
  if (isRefusal(response) && sent === token) signOut({ refused: true });
  if (response.type === "opaqueredirect") {
    throw new Error(
      "The request was redirected. The token may be wrong, or a sign-in in front of Merlon has expired.",
    );
  }
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer) return answer;
  // A purge has its cause twice, and the one in Cloudflare's envelope names the target and not its place in the JSON.
  throw new Error(
    answer?.errors?.[0]?.message ??
      answer?.error ??
      `Merlon answered ${response.status}. Its log has the cause.`,
  );
}
