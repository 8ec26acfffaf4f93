import { utf8 } from "../util/bytes.ts";
import type { HeaderReader } from "./request-headers.ts";

const TITLES: Record<number, string> = {
  400: "Bad request",
  403: "Request blocked",
  404: "Not found",
  408: "Request timed out",
  411: "Length required",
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
  /** The owner's HTML, in place of Merlon's. */
  template?: string | undefined;
}

/** The error types of Proxy-Status (RFC 9209), which tells Merlon's own 5xx from the origin's. */
const PROXY_ERRORS: Record<number, string> = {
  502: "destination_unavailable",
  504: "http_response_timeout",
  508: "proxy_loop_detected",
};

export const isOwnError = (headers: HeaderReader) =>
  headers.get("proxy-status")?.startsWith("Merlon;") === true;

/** Whether a person will see the answer as a page. Unlike Sec-Fetch-Mode, Accept is sent over plain HTTP too. */
export const isNavigation = (headers: HeaderReader) => headers.get("accept")?.includes("text/html") === true;

/** Merlon's own answer to a request: a page, JSON for an API client, or for a firewall event one line of text. It is never cached. */
export function errorPage(
  request: { headers: HeaderReader },
  status: number,
  message: string,
  details: PageDetails = {},
): Response {
  const title = TITLES[status] ?? (status >= 500 ? "Something went wrong" : "Request refused");
  const { headers } = request;
  const { requestId, contact } = details;
  let response: Response;
  if (!isNavigation(headers) && wantsJson(headers)) {
    const body = JSON.stringify({ error: title, status, message, request_id: requestId, contact });
    response = ownResponse(status, "application/json", body, details);
  } else if (!isNavigation(headers) && requestId) {
    // git and curl show this to a person, often only its start.
    const help = contact ? ` If you need help, contact ${contact}.` : "";
    response = ownResponse(
      status,
      "text/plain",
      `${requestId} ${title}. ${message}${help}
`,
      details,
    );
  } else response = htmlPage(status, title, `<p>${escapeHtml(message)}</p>`, details);
  if (status >= 500)
    response.headers.set("proxy-status", `Merlon; error=${PROXY_ERRORS[status] ?? "proxy_internal_error"}`);
  return response;
}

/** `content` is trusted markup, and `allow` what the page's policy permits beyond its own style. */
export function htmlPage(
  status: number,
  title: string,
  content: string,
  details: PageDetails,
  allow = "",
): Response {
  const { requestId, contact, template } = details;
  if (template !== undefined) {
    const text = { request_id: requestId ?? "", contact: contact ?? "", status: String(status), title };
    // The owner's page loads what it likes, so it gets no policy of ours.
    return ownResponse(status, "text/html", filledIn(template, text, content), details);
  }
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

export const PLACEHOLDER = /\{\{\s*(\w+)\s*\}\}/g;

/** In one pass, so that nothing which is filled in is read as a placeholder. */
function filledIn(template: string, text: Record<string, string>, message: string): string {
  return template.replace(PLACEHOLDER, (_, name: string) =>
    name === "message" ? message : escapeHtml(text[name] ?? ""),
  );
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
    "content-type": type.startsWith("text/") && !type.includes(";") ? `${type}; charset=utf-8` : type,
    "content-length": String(body.length),
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
  });
  if (requestId) headers.set("merlon-request-id", requestId);
  if (status !== 204 && status !== 205 && status !== 304) return new Response(body, { status, headers });
  headers.delete("content-length");
  return new Response(null, { status, headers });
}

function wantsJson(headers: HeaderReader): boolean {
  return ["accept", "content-type"].some((name) => headers.get(name)?.includes("json"));
}

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
