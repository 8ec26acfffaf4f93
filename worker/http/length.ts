import type { HeaderReader } from "./request-headers.ts";

/** A message's Content-Length, if it has a valid one. */
export function declaredLength(headers: HeaderReader): number | undefined {
  const text = headers.get("content-length");
  return text !== null && /^\d{1,15}$/.test(text) ? Number(text) : undefined;
}
