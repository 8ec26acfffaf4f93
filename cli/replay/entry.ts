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
}

export interface Entry {
  /** The line, or in a JSON document the entry, from 1. */
  position: number;
  read: LoggedRequest | Unreadable;
  /** What to show if it is unreadable. */
  text: string;
}

export const BAD_HEADER: Unreadable = { cause: "a header holds a character that HTTP forbids" };
export const BAD_TIME: Unreadable = { cause: "the time is in no known form" };
const NOT_A_PATH: Unreadable = {
  cause: "the request is not for a path, as with CONNECT or OPTIONS *",
};
const BAD_TARGET: Unreadable = { cause: "the URL holds a control character, which a server refuses" };

const ISO_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(Z|[+-]\d\d:?\d\d)?$/i;

/** NaN for anything but ISO 8601. A time with no zone is UTC, wherever the log is read. */
export function isoTime(text: string): number {
  const [whole, zone] = ISO_TIME.exec(text) ?? [];
  return whole ? Date.parse(zone ? whole : `${whole}Z`) : Number.NaN;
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
