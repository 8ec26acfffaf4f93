import type { CacheReport } from "../pipeline/report.ts";
import type { Entry } from "./entry.ts";
import type { CacheReason } from "./reasons.ts";

/** A response from the origin or the upper tier. Its times and stamp are those of the origin's answer. */
export interface Answer {
  response: Response;
  requestTime: number;
  responseTime: number;
  stamp: number;
  /** As in a stored head. */
  fetchedAt?: number | undefined;
  /** Whether no server answered, and the response is Merlon's own error page. */
  failed: boolean;
  /** How the upper tier came by it. */
  upper?: Decision;
  /** Set where Merlon changed the body. */
  alteration?: Alteration;
}

export interface Alteration {
  /** The headers that changed with it. */
  headers: string[];
  /** Whether the origin had compressed it, or had sent it whole, so that compressing it holds nothing back. */
  compressible: boolean;
  /** The length that it had, if that was stated for the decoded body. */
  plainLength?: number | undefined;
}

/** RFC 9211's reasons for going forward. */
export type Forward = "bypass" | "method" | "uri-miss" | "vary-miss" | "miss" | "request" | "stale";

/** How a request was answered, and why. Cache-Status and the analytics are both made from it. */
export interface Decision extends CacheReport {
  reason: CacheReason | "";
  forward?: Forward;
  /** The status that the origin gave. */
  forwardStatus?: number;
  stored?: boolean;
  collapsed?: boolean;
  /** How the upper tier came by a response that is being stored. */
  upper?: Decision | undefined;
  /** Whether the tier is now fetching it without cookies, and so may soon have a copy. */
  retriesAnonymously?: boolean;
}

export type Resolution =
  | { decision: Decision; entry: Entry }
  | {
      decision: Decision;
      answer: Answer;
      /** Whether the origin was asked for the whole response, whatever the client asked for. */
      whole: boolean;
      /** When its age was 0, if it is being stored. */
      born?: number;
    };
