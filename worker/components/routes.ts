// What a component answers under its own path: `route`, `proxy` and `serve`.
import { getMimeType } from "hono/utils/mime";
import type { Exchange } from "../pipeline/exchange.ts";
import type { Listing } from "./options.ts";
import type { Run } from "./run.ts";

export interface Mount {
  takesSubpaths: boolean;
  /** `rest` is the path below the mount. Undefined is a 404. */
  answer(request: Request, rest: string, run: Run): Response | undefined | Promise<Response | undefined>;
}

/** The site's cookies and credentials are not among them, nor any header in which a proxy names the visitor. */
const PASSED_ON = [
  "accept",
  "accept-language",
  "content-type",
  "content-encoding",
  "if-modified-since",
  "if-none-match",
  "origin",
  "range",
  "referer",
  "sec-gpc",
  "user-agent",
];

/** These would act on the whole site. */
const NEVER_SENT = [
  "set-cookie",
  "clear-site-data",
  "strict-transport-security",
  "service-worker-allowed",
  "alt-svc",
  "nel",
  "report-to",
];

/** The mount with the longest path that covers this one, and the rest of the path. */
export function mountFor(mounts: Map<string, Mount>, path: string): [Mount, string] | undefined {
  const covering = [...mounts].filter(
    ([at, { takesSubpaths }]) => path === at || (takesSubpaths && path.startsWith(`${at}/`)),
  );
  const [longest] = covering.sort(([a], [b]) => b.length - a.length);
  return longest && [longest[1], path.slice(longest[0].length)];
}

export function requestFor({ withholdIp }: Listing, { facts, query }: Exchange, body: Uint8Array): Request {
  const headers = new Headers([...facts.headers.raw].filter(([name]) => PASSED_ON.includes(name)));
  if (!withholdIp && facts.clientIp) headers.set("x-forwarded-for", facts.clientIp);
  const url = `${facts.scheme}://${facts.authority}${facts.path}${query && `?${query}`}`;
  return new Request(url, { method: facts.method, headers, body: body.length > 0 ? body : null });
}

/** A component's answer, made fit to come from the site's origin. */
export function confined({ permissions }: Listing, answer: Response): Response {
  const response = new Response(answer.body, answer);
  const { headers } = response;
  for (const name of NEVER_SENT) headers.delete(name);
  if (!headers.has("cache-control")) headers.set("cache-control", "no-store");
  headers.set("x-content-type-options", "nosniff");
  if (!permissions?.includes("execute_unsafe_scripts")) headers.append("content-security-policy", "sandbox");
  return response;
}

export function proxyTo(target: string): Mount {
  const base = URL.parse(target);
  if (!base || !/^https?:$/.test(base.protocol))
    throw new TypeError("manager.proxy needs a target that starts with https:// or http://");
  return {
    takesSubpaths: true,
    async answer(request, rest, run) {
      // The other server might read these as a way out of the target's folder.
      if (/(?:\.|%2e){2}(?:;|%2f|%5c)|(?:%2f|%5c)(?:\.|%2e){2}/i.test(rest)) return undefined;
      const url = new URL(base);
      if (rest !== "") url.pathname = base.pathname.replace(/\/$/, "") + rest;
      url.search = [base.search, new URL(request.url).search]
        .flatMap((query) => query.slice(1) || [])
        .join("&");
      // Redirects are followed here, or the browser would go to the third party after all.
      const { method, headers } = request;
      return run.fetch(url, { method, headers, body: request.body && (await request.arrayBuffer()) });
    },
  };
}

/** `target` is a file or a folder. Undefined if `files` has neither. */
export function filesAt(files: NonNullable<Listing["files"]>, target: string): Mount | undefined {
  const rooted = (path: string) => new URL(path, "http://host/").pathname.replace(/\/$/, "");
  const root = rooted(target);
  const found = new Map(
    Object.entries(files)
      .map(([path, body]) => [rooted(path), body] as const)
      .filter(([path]) => path === root || path.startsWith(`${root}/`)),
  );
  if (found.size === 0) return undefined;
  return {
    takesSubpaths: true,
    answer({ method }, rest) {
      const body = found.get(root + rest);
      if (body === undefined) return undefined;
      if (method !== "GET" && method !== "HEAD")
        return new Response(null, { status: 405, headers: { allow: "GET, HEAD" } });
      const type = getMimeType(root + rest) ?? "application/octet-stream";
      return new Response(body, {
        headers: { "content-type": type, "cache-control": "private, max-age=3600" },
      });
    },
  };
}
