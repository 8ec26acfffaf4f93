import type { Attack } from "../engine/attacks.ts";
import type { ListsVersion } from "../engine/live-lists.ts";
import type { RequestHeaders } from "../http/request-headers.ts";

/**
 * What is known about one request. Rules, the scorer, the cache key and the origin's URL all read this.
 * To change a fact, assign it a new value: the engine notices, and copies it in again.
 */
export interface RequestFacts {
  /** Upper case. */
  readonly method: string;
  readonly scheme: "http" | "https";
  /** The hostname in lower case, without a port. */
  readonly host: string;
  /** The host, with its port unless that is the scheme's default. */
  readonly authority: string;
  readonly port: number;
  /** Normalised, then rewritten. */
  path: string;
  /** Normalised, then rewritten. It has no leading `?`. */
  query: string;
  /** As the client sent it. */
  readonly rawPath: string;
  readonly rawQuery: string;
  /** The client's own. */
  readonly headers: RequestHeaders;
  /** Canonical text; absent when the runtime gave none. */
  readonly clientIp: string | undefined;
  /** Cloudflare's `request.cf`, or as much of it as this deployment has. */
  readonly cf: Partial<IncomingRequestCfProperties> | undefined;
  /** Unix milliseconds at arrival. */
  readonly now: number;
  /** Absent when there is no body, or nothing inspects it. */
  body: InspectedBody | undefined;
  /** Absent until the request is scored. */
  score: AttackScore | undefined;
  /** Absent until there is a response. */
  response: { status: number; headers: Headers } | undefined;
  /** Absent until a rule reads `cf.random_seed`. */
  randomSeed?: string | undefined;
  /** The lists as they were at arrival, where they can change. */
  lists?: ListsVersion | undefined;
  /** Set before any rule runs, where the config has `[bots]`. */
  bot?: BotVerdict | undefined;
}

export interface BotVerdict {
  /** Empty unless it is a verified bot. Undefined if it names one whose ranges or keys are not at hand. */
  readonly category: string | undefined;
  readonly signed: boolean;
}

export interface InspectedBody {
  /** The first bytes, with any content coding undone. */
  prefix: Uint8Array;
  /** The bytes as sent, where `prefix` was decoded from them. An origin may ignore the coding, so the score reads both. */
  undecoded?: Uint8Array;
  /** The whole body's length on the wire, or the bytes seen so far if none was declared. */
  size: number;
  truncated: boolean;
  /** False when the prefix could not be decoded, so that neither rules nor the score saw its text. */
  inspected: boolean;
}

/** Each runs from 1 (an attack) to 99 (clean). */
export type AttackScore = Record<"score" | Attack, number>;
