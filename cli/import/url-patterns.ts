// The URL patterns of Cloudflare's older products, such as `*.example.com/shop/*`, as expressions.

/** A string literal of the Rules language. */
export const literal = (text: unknown) => `"${String(text).replace(/["\\]/g, "\\$&")}"`;

/** In a pattern only `*` is special, and two in a row mean no more than one. */
const wildcard = (pattern: string) => literal(pattern.replaceAll("\\", "\\\\").replace(/\*+/g, "*"));

export const allOf = (conditions: (string | false | undefined)[]) =>
  conditions.filter(Boolean).join(" and ") || "true";
export const noneOf = (conditions: string[]) => conditions.length > 0 && `not (${conditions.join(" or ")})`;

export interface UrlPattern {
  condition: string;
  /** The value that the pattern is held against, and the pattern as a literal, for `wildcard_replace`. */
  subject: string;
  wildcard: string;
  /** What every matching host and path starts with. */
  prefix: string;
}

/** Page Rules match the query too. Rate limits and lockdowns match only the path. */
export function urlPattern(written: string, rest: "http.request.uri" | "http.request.uri.path"): UrlPattern {
  const [, scheme, host = "", port, tail = ""] =
    /^(?:([a-z*]+):\/\/)?([^/:]*)(?::(\d+))?(.*)$/is.exec(written.trim()) ?? [];
  // A host alone is its front page, unless its last star takes in the path.
  const pattern = host + (tail || (host.endsWith("*") ? "" : "/"));
  // A star in the scheme counts as $1, so it has to stay in the pattern.
  const isOpen = scheme?.includes("*");
  const subject = isOpen ? `concat("https://", http.host, ${rest})` : `concat(http.host, ${rest})`;
  const whole = wildcard(isOpen ? `${scheme}://${pattern}` : pattern);
  const condition = allOf([
    /^https$/i.test(scheme ?? "") && "ssl",
    /^http$/i.test(scheme ?? "") && "not ssl",
    port && `cf.edge.server_port eq ${Number(port)}`,
    // Otherwise a path that mentions the host would match too.
    /\*./.test(host) && `http.host wildcard ${wildcard(host)}`,
    pattern !== "*" && `${subject} wildcard ${whole}`,
  ]);
  return { condition, subject, wildcard: whole, prefix: pattern.toLowerCase().split("*")[0] ?? "" };
}
