import { utf8 } from "../util/bytes.ts";
import type { HeaderReader } from "./request-headers.ts";

const TITLES: Record<number, string> = {
  400: "Bad request",
  403: "Request blocked",
  404: "Not found",
  408: "Request timed out",
  414: "Address too long",
  429: "Too many requests",
  500: "Something went wrong",
  502: "The site is not answering",
  503: "Try again shortly",
  504: "The site took too long",
  508: "The site is routed to itself",
};

const PAGE_STYLE =
  ":root{color-scheme:light dark}body{font:1rem/1.55 system-ui,sans-serif;max-width:34rem;margin:18vh auto 0;padding:0 1.25rem}" +
  "h1{font-size:1.6rem;line-height:1.2}code{overflow-wrap:anywhere;user-select:all}small{opacity:.75}progress{width:100%}";

export interface PageDetails {
  requestId?: string | undefined;
  /** How to reach the site's owner. */
  contact?: string | undefined;
}

/** Merlon's own answer to a request: a plain page, or JSON for an API client. It is never cached. */
export function errorPage(
  request: { headers: HeaderReader },
  status: number,
  message: string,
  details: PageDetails = {},
): Response {
  const title = TITLES[status] ?? "Request refused";
  if (!wantsJson(request.headers)) return htmlPage(status, title, `<p>${escapeHtml(message)}</p>`, details);
  const { requestId, contact } = details;
  const body = JSON.stringify({ error: title, status, message, request_id: requestId, contact });
  return ownResponse(status, "application/json", body, details);
}

/** `content` is trusted markup, and `allow` what the page's policy permits beyond its own style. */
export function htmlPage(
  status: number,
  title: string,
  content: string,
  details: PageDetails,
  allow = "",
): Response {
  const { requestId, contact } = details;
  const page = [
    '<!doctype html><html lang="en"><meta charset="utf-8">',
    '<meta name="viewport" content="width=device-width,initial-scale=1">',
    `<title>${title}</title><style>${PAGE_STYLE}</style>`,
    `<main><h1>${title}</h1>`,
    content,
    contact && `<p>If you need help, contact ${escapeHtml(contact)}.</p>`,
    requestId && `<p><small>Request id: <code>${escapeHtml(requestId)}</code></small></p>`,
    "</main></html>\n",
  ];
  const response = ownResponse(status, "text/html", page.filter(Boolean).join("\n"), details);
  response.headers.set("content-security-policy", `default-src 'none'; style-src 'unsafe-inline'; ${allow}`);
  return response;
}

/** Every answer that Merlon gives in the site's place. */
export function ownResponse(
  status: number,
  type: string,
  text: string,
  { requestId }: PageDetails,
): Response {
  const body = utf8(text);
  const headers = new Headers({
    "content-type": type.startsWith("text/") ? `${type}; charset=utf-8` : type,
    "content-length": String(body.length),
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
  });
  if (requestId) headers.set("merlon-request-id", requestId);
  return new Response(body, { status, headers });
}

function wantsJson(headers: HeaderReader): boolean {
  const accept = headers.get("accept") ?? "";
  if (accept.includes("text/html")) return false;
  return accept.includes("json") || (headers.get("content-type") ?? "").includes("json");
}

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
