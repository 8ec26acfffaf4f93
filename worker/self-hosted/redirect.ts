import { errorPage } from "../http/pages.ts";
import { escapeUnprintable, parseAuthority } from "../http/url.ts";
import type { ServeSettings } from "./wire.ts";

/** The answer to everything on the plain HTTP port. */
export function redirectToHttps(request: Request, ports: NonNullable<ServeSettings["ports"]>): Response {
  const hostHeader = request.headers.get("host") ?? "";
  const where = parseAuthority(hostHeader, "http");
  const target = request.url.slice(`http://${hostHeader}`.length);
  if (!where || !request.url.startsWith(`http://${hostHeader}/`))
    return errorPage(request, 400, "The Host header is not a valid host name.");
  // A visitor who asked for port 80 and arrived on another came through a mapping, as into a container.
  const isMapped = where.port === 80 && ports.redirect !== 80;
  const port = isMapped || ports.https === 443 ? "" : `:${ports.https}`;
  // 301 lets a client turn a POST into a GET.
  const status = request.method === "GET" || request.method === "HEAD" ? 301 : 308;
  const location = `https://${where.host}${port}${escapeUnprintable(target)}`;
  return new Response(null, { status, headers: { location } });
}
