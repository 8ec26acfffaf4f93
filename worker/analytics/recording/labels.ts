import type { RequestFacts } from "../../pipeline/facts.ts";
import { withoutCredential } from "../views/anonymise.ts";

const MAX_PATH_LENGTH = 512;

/** Cuts text to a length, and ends it with an ellipsis if that lost anything. */
export function clip(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${text.slice(0, maxLength - 1).toWellFormed()}…`;
}

export const storedPath = (path: string): string => withoutCredential(clip(path, MAX_PATH_LENGTH));

export const countryOf = ({ cf }: RequestFacts): string => cf?.country ?? "";

/** Such as `AS13335 Cloudflare`. */
export function networkOf({ cf }: RequestFacts): string {
  return cf?.asn ? clip(`AS${cf.asn} ${cf.asOrganization ?? ""}`.trim(), 64) : "";
}
