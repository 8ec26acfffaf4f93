// URL normalisation, after RFC 3986 section 6.2.2 and Cloudflare's own mode.

/** Anything but plain characters, or a segment that is empty or starts with a dot. Most paths have none. */
const PATH_NEEDS_WORK = /[^\w\-.~/:@!$&'()*+,;=[\]]|\/[/.]/;
/** A foreign character, or an escape that is not in upper case or stands for an unreserved character. */
const QUERY_NEEDS_WORK =
  /[^\w\-.~/:@!$&'()*+,;=[\]?%]|%(?![0189A-F][\dA-F]|2[\dABCF]|3[A-F]|[46]0|5[B-E]|7[BCDF])/;
const ESCAPE_OR_FOREIGN = /%(?:[0-9a-fA-F]{2})?|[^\w\-.~/:@!$&'()*+,;=[\]?%]+/g;
const UNRESERVED = /[\w\-.~]/;
const ENCODED_SLASH = /%2F|%5C/g;
/** The slashes, and `!$&'()*+,:=@[]`. */
const ENCODED_DELIMITER = /%(?:2[146-9A-CF]|3[AD]|40|5[B-D])/g;
const LENIENT_READING_DIFFERS = new RegExp(`${ENCODED_DELIMITER.source}|;|//`);

function normaliseEscapes(text: string, strayPercent: string): string {
  return text.replace(ESCAPE_OR_FOREIGN, (found) => {
    if (found === "%") return strayPercent;
    if (found[0] !== "%") return encodeURIComponent(found.toWellFormed());
    const character = String.fromCharCode(Number.parseInt(found.slice(1), 16));
    return UNRESERVED.test(character) ? character : found.toUpperCase();
  });
}

/** The path that rules see and the origin gets. Normalising it again changes nothing. */
export function normalisePath(path: string, mergeSlashes = true): string {
  if (!PATH_NEEDS_WORK.test(path)) return path;
  // A stray % is escaped, or `%%36%31` would come out as `%61` and be decoded again by the origin.
  const escaped = normaliseEscapes(path.replaceAll("\\", "/").replaceAll("?", "%3F"), "%25");
  return resolveSegments(escaped.split("/").flatMap(splitHiddenDotSegments), mergeSlashes);
}

/** An encoded slash is data, as in `group%2Fproject`, unless it only serves to hide a `..`. */
function splitHiddenDotSegments(segment: string): string | string[] {
  const parts = segment.split(ENCODED_SLASH);
  return parts.includes("..") ? parts : segment;
}

/** Takes the pieces of a path split at its slashes, the empty first one included. */
function resolveSegments(segments: string[], mergeSlashes: boolean): string {
  const kept: string[] = [];
  for (let index = 1; index < segments.length; index++) {
    const segment = segments[index] ?? "";
    const dropped = segment === "." || segment === ".." || (segment === "" && mergeSlashes);
    if (segment === "..") kept.pop();
    if (!dropped) kept.push(segment);
    else if (index === segments.length - 1) kept.push("");
  }
  return `/${kept.join("/")}`;
}

/**
 * Other ways in which an origin may read a normalised path: most decode it before they route, and
 * Tomcat drops `;parameters`. The firewall judges each of them.
 */
export function lenientPaths(path: string): string[] {
  if (!LENIENT_READING_DIFFERS.test(path)) return [];
  const decode = (text: string) => text.replace(ENCODED_DELIMITER, decodeURIComponent).replaceAll("\\", "/");
  const strip = (text: string) => text.replace(/;[^/]*/g, "");
  const readings = [decode(path), strip(decode(path)), decode(strip(path))].map((text) =>
    resolveSegments(text.split("/"), true),
  );
  return [...new Set(readings)].filter((reading) => reading !== path);
}

/** The query that rules see. */
export function normaliseQuery(query: string): string {
  return QUERY_NEEDS_WORK.test(query) ? normaliseEscapes(query, "%") : query;
}

export const withQuery = (path: string, query: string) => (query === "" ? path : `${path}?${query}`);

/** Escapes what cannot stand in a URL or a header, and leaves existing escapes alone. */
export function escapeUnprintable(text: string): string {
  return text.replace(/[^\x21-\x7e]+/g, (run) => encodeURIComponent(run.toWellFormed()));
}

export interface Authority {
  host: string;
  authority: string;
  port: number;
}

const AUTHORITY = /^([\w-]+(?:\.[\w-]+)*|\[[0-9a-f:.]+\])\.?(?::(\d{1,5}))?$/;
const MAX_AUTHORITY_LENGTH = 260;

/** Undefined for anything but a hostname or address with an optional port. */
export function parseAuthority(text: string, scheme: "http" | "https"): Authority | undefined {
  const [, host, portText] =
    (text.length <= MAX_AUTHORITY_LENGTH && AUTHORITY.exec(text.toLowerCase())) || [];
  const defaultPort = scheme === "https" ? 443 : 80;
  const port = portText === undefined ? defaultPort : Number(portText);
  // `999.1.1.1` and `[:]` have the right characters, but no URL can hold them.
  if (host === undefined || port < 1 || port > 65535 || !URL.canParse(`http://${host}`)) return undefined;
  return { host, authority: port === defaultPort ? host : `${host}:${port}`, port };
}
