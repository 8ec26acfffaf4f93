// The tags that the editor reports. The others it only steps over.
import { byteAt, code, spells } from "./bytes.ts";

/** Elements whose content is not markup. */
export const RAW_TEXT = "script style title textarea noscript iframe noembed noframes xmp plaintext".split(
  " ",
);
export const FOREIGN = ["svg", "math"];
const REPORTED = [...RAW_TEXT, ...FOREIGN, "template", "html", "head", "body", "base", "meta"];

export const LONGEST_NAME = Math.max(...REPORTED.map(({ length }) => length));

/** A name's length and first letter rule out most tags at once. */
const keyOf = (length: number, first: number) => length * 32 + (first & 31);
const CANDIDATES = Array.from({ length: keyOf(LONGEST_NAME + 2, 0) }, (_, key) =>
  REPORTED.filter((name) => keyOf(name.length, code(name)) === key),
);

/** The name that stands here, in lower case, if it is a reported one. */
export function reportedName(bytes: Uint8Array, at: number, length: number): string | undefined {
  for (const name of CANDIDATES[keyOf(length, byteAt(bytes, at))] ?? [])
    if (spells(bytes, at, name)) return name;
  return undefined;
}
