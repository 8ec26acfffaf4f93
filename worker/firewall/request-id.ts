// A request id says when, and by which rule, even if the log line was sampled away or has expired.

import { randomBytes, toHex } from "../util/bytes.ts";
import { quickHash } from "../util/hash.ts";

const REQUEST_ID = /^([0-9a-z]{8,9})-([0-9a-f]{8})-[0-9a-f]{8}$/;

/** A hash names the rule to its owner without telling the visitor what it is. */
export function ruleTag(ruleId: string): string {
  return quickHash(ruleId).toString(16).padStart(8, "0");
}

export function newRequestId(now: number, ruleId: string): string {
  return `${Math.floor(now).toString(36).padStart(8, "0")}-${ruleTag(ruleId)}-${toHex(randomBytes(4))}`;
}

export function readRequestId(id: string): { time: number; ruleTag: string } | undefined {
  const [, time, tag] = REQUEST_ID.exec(id.trim().toLowerCase()) ?? [];
  return time && tag ? { time: Number.parseInt(time, 36), ruleTag: tag } : undefined;
}
