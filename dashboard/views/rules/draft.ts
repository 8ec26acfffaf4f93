import type { StoredEvent } from "../../../worker/analytics/wire.ts";
import type { TypedRequest } from "../../../worker/trace/wire.ts";
import { createStore } from "../../state/store.ts";

/** What the playground's fields hold. It outlasts a change of view. */
export interface Draft {
  expression: string;
  method: string;
  url: string;
  /** `Name: value`, one on each line. */
  headers: string;
  body: string;
  ip: string;
  country: string;
  /** The event that the request was filled in from, until the request is edited. */
  event?: StoredEvent | undefined;
}

const BLANK_REQUEST = { method: "GET", url: "/", headers: "", body: "", ip: "", country: "" };

const BLANK: Draft = { ...BLANK_REQUEST, expression: "" };

export const draft = createStore(BLANK);

export const clearDraft = () => draft.set(BLANK);

export function edit(changes: Partial<Draft>): void {
  draft.set({ ...draft.value, ...changes });
}

export function pickEvent(event: StoredEvent): void {
  const { method, host, path, userAgent, country } = event;
  const { query = "", header, body = "" } = carrierOf(event);
  const headers = [userAgent && `User-Agent: ${userAgent}`, header].filter(Boolean).join("\n");
  edit({
    ...BLANK_REQUEST,
    method,
    url: `${location.protocol}//${host}${path}${query}`,
    headers,
    body,
    ip: event.address ?? "",
    country,
    event,
  });
}

/** An event keeps no query or body, only an excerpt of the field that was scored. This puts that back in its place. */
function carrierOf({ finding }: StoredEvent): { query?: string; header?: string; body?: string } {
  // The event has more of the user agent than the excerpt does.
  if (!finding?.excerpt || finding.field === "header.user-agent") return {};
  const { before, match, after } = finding.excerpt;
  const value = (before + match + after).toWellFormed();
  const [place, ...names] = finding.field.split(".");
  const pair = `${names.join(".")}=${encodeURIComponent(value)}`;
  if (place === "query") return { query: `?${pair}` };
  if (place === "form") return { header: "Content-Type: application/x-www-form-urlencoded", body: pair };
  if (place === "header") return { header: `${names.join(".")}: ${value.replace(/\p{Cc}/gu, " ")}` };
  if (place === "json") {
    const body = names.reduceRight(
      (inner, name) => `{${JSON.stringify(name)}:${inner}}`,
      JSON.stringify(value),
    );
    return { header: "Content-Type: application/json", body };
  }
  return place === "xml" || place === "body" ? { header: "Content-Type: text/plain", body: value } : {};
}

/** The request that a draft describes, or what is wrong with it. */
export function requestOf({ method, url, headers, body, ip, country }: Draft): TypedRequest | string {
  const lines = headers.split("\n").filter((line) => line.trim());
  const unreadable = lines.find((line) => line.indexOf(":") < 1);
  if (unreadable) return `“${unreadable}” is not a header. Write each as Name: value.`;
  const joined = new Map<string, string>();
  for (const line of lines) {
    const name = line.slice(0, line.indexOf(":")).trim().toLowerCase();
    const value = line.slice(line.indexOf(":") + 1).trim();
    // A Worker sees a repeated header as one, joined so.
    joined.set(name, joined.has(name) ? `${joined.get(name)}, ${value}` : value);
  }
  const optional = Object.entries({ method: method.trim(), body, ip: ip.trim(), country: country.trim() });
  return {
    url: url.trim(),
    headers: Object.fromEntries(joined),
    ...Object.fromEntries(optional.filter(([, value]) => value)),
  };
}
