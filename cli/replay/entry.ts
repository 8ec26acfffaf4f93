// What every log format is read into.
import { headersOf } from "../../worker/trace/headers.ts";
import type { OfflineRequest } from "../../worker/trace/runner.ts";

/** The parts of a request that a log may or may not record. */
export type Detail =
  | "host"
  | "address"
  | "time"
  | "location"
  | "network"
  | "user agent"
  | "referer"
  | "cookies"
  | "headers"
  | "body"
  | "TLS details"
  | "bot signals";

export interface LoggedRequest extends OfflineRequest {
  records: readonly Detail[];
}

/** Why a line holds no request. Causes are a fixed set, so that they can be counted. */
export interface Unreadable {
  cause: string;
  /** The line is in order, but no visitor made it. */
  notAVisit?: true;
}

export type Read = LoggedRequest | Unreadable;

export interface Entry {
  /** The line, or in a JSON document the entry, from 1. */
  position: number;
  read: Read;
  /** What to show if it is unreadable. */
  text: string;
}

export const BAD_HEADER: Unreadable = { cause: "a header holds a character that HTTP forbids" };
export const BAD_TIME: Unreadable = { cause: "the time is in no known form" };
export const NOT_HTTP: Unreadable = { cause: "the client sent nothing, or something other than HTTP" };
const NOT_A_PATH: Unreadable = {
  cause: "the request is not for a path, as with CONNECT or OPTIONS *",
};
const BAD_TARGET: Unreadable = { cause: "the URL holds a control character, which a server refuses" };

export const REQUEST_LINE = /^([A-Za-z][\w-]{0,31}) (.+?)(?: (HTTP\/\d(?:\.\d)?))?$/s;
const COMMON_TIME = /^(\d\d?)\/([a-z]{3})\/(\d{4})[: ](\d\d:\d\d:\d\d(?:\.\d+)?)(?: ([+-]\d{4}))?$/i;
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const ESCAPE = /(?:\\x[0-9a-f]{2})+|\\u[0-9a-f]{4}|\\./gi;
const LETTER_ESCAPES: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
const ISO_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(Z|[+-]\d\d:?\d\d)?$/i;

/** NaN for anything but ISO 8601. A time with no zone is UTC, wherever the log is read. */
export function isoTime(text: string): number {
  const [whole, zone] = ISO_TIME.exec(text) ?? [];
  return whole ? Date.parse(zone ? whole : `${whole}Z`) : Number.NaN;
}

/** ISO 8601, the common log format's time, or Unix time in seconds or any of their thousandths down to nanoseconds. */
export function timeOf(text: string): number {
  if (/^\d+(?:\.\d+)?$/.test(text)) {
    let time = Number(text);
    // A smaller number is a duration, or a date with no marks in it.
    if (time < 1e8 || time >= 1e20) return Number.NaN;
    if (time < 1e11) return Math.round(time * 1000);
    while (time >= 1e14) time /= 1000;
    return Math.round(time);
  }
  const [, day, name = "", year, clock, zone = "Z"] = COMMON_TIME.exec(text) ?? [];
  if (!day) {
    // With dots the day always comes first. With slashes either may, so only the year can lead.
    const dashed = text
      .replace(/^(\d{4})\/(\d\d)\//, "$1-$2-")
      .replace(/^(\d\d)\.(\d\d)\.(\d{4})/, "$3-$2-$1");
    return isoTime(dashed.replace(/ (?=[+-]\d)| UTC$/, ""));
  }
  const month = String(MONTHS.indexOf(name.toLowerCase()) + 1);
  return isoTime(`${year}-${month.padStart(2, "0")}-${day.padStart(2, "0")}T${clock}${zone}`);
}

/** nginx writes `\xHH`, or JSON's escapes if told to. Apache also writes `\"`, `\\` and C's letters. */
export function unescaped(text: string): string {
  return text.replace(ESCAPE, (found) => {
    const kind = found.charAt(1);
    if (found.length === 2) return LETTER_ESCAPES[kind] ?? ('"\\/'.includes(kind) ? kind : found);
    const hex = found.replace(/\\./g, "");
    return kind === "u" ? String.fromCharCode(Number.parseInt(hex, 16)) : Buffer.from(hex, "hex").toString();
  });
}

/** Why no server would take this as a request's target, if none would. */
export function targetFault(target: string): Unreadable | undefined {
  if (!/^(?:\/|https?:\/\/)/i.test(target)) return NOT_A_PATH;
  return /[\0\r\n]/.test(target) ? BAD_TARGET : undefined;
}

export function loggedHeaders(pairs: [string, string][]): Headers | undefined {
  try {
    return headersOf(pairs);
  } catch {
    return undefined;
  }
}

/** Cloudflare's spelling: logs and browsers also write `HTTP/2.0` and `h2`. */
export function protocolOf(version: string): string {
  return version.toUpperCase().replace(/^H(?:TTP\/)?([23])(?:\.0)?$/, "HTTP/$1");
}
