// One tag of a page: its name, its attributes and where it ends.

import { byteAt, code, isSpace, spells } from "./bytes.ts";

const ATTRIBUTE =
  /([^\t\n\f\r />][^\t\n\f\r />=]*)(?:[\t\n\f\r ]*=[\t\n\f\r ]*(?:"([^"]*)"|'([^']*)'|([^\t\n\f\r >]*)))?/g;

const decoder = new TextDecoder();

/** One start or end tag of a page. Its bytes are valid only while it is being handled. */
export class Tag {
  readonly name: string;
  readonly isEnd: boolean;
  /** Whether it is inside a template, a drawing or a formula, where a script may never run. */
  readonly isInert: boolean;
  readonly #afterName: Uint8Array;

  constructor(name: string, isEnd: boolean, isInert: boolean, afterName: Uint8Array) {
    this.name = name;
    this.isEnd = isEnd;
    this.isInert = isInert;
    this.#afterName = afterName;
  }

  /** By lower-case name, with entities left as they are. Of a repeated name the first counts. */
  attributes(): Map<string, string> {
    const attributes = new Map<string, string>();
    if (this.#afterName.length === 0) return attributes;
    for (const [, spelt = "", double, single, bare] of decoder.decode(this.#afterName).matchAll(ATTRIBUTE)) {
      const name = spelt.toLowerCase();
      if (!attributes.has(name)) attributes.set(name, double ?? single ?? bare ?? "");
    }
    return attributes;
  }
}

/** Elements whose content is not markup. */
export const RAW_TEXT = "script style title textarea noscript iframe noembed noframes xmp plaintext".split(
  " ",
);
export const FOREIGN = ["svg", "math"];
/** The tags that the editor reports. The others it only steps over. */
export const REPORTED = [...RAW_TEXT, ...FOREIGN, "template", "html", "head", "body", "base", "meta"];

export const LONGEST_NAME = Math.max(...REPORTED.map(({ length }) => length));

/** A name's length and first letter rule out most tags at once. */
const keyOf = (length: number, first: number) => length * 32 + (first & 31);
const CANDIDATES = Map.groupBy(REPORTED, (name) => keyOf(name.length, code(name)));

/** The name that stands here, in lower case, if it is a reported one. */
export function reportedName(bytes: Uint8Array, at: number, length: number): string | undefined {
  for (const name of CANDIDATES.get(keyOf(length, byteAt(bytes, at))) ?? [])
    if (spells(bytes, at, name)) return name;
  return undefined;
}

// Where a tag ends: the standard's states from its name to its `>`, as a table.

export const IN_NAME = 0;
const BETWEEN = 1;
const AFTER_SLASH = 2;
const IN_ATTRIBUTE = 3;
const BEFORE_VALUE = 4;
const IN_BARE_VALUE = 5;
const IN_DOUBLE_QUOTES = 6;
const IN_SINGLE_QUOTES = 7;
/** The tag has ended in this state and the next. */
export const CLOSED = 8;
export const SELF_CLOSED = 9;

function follow(state: number, byte: number): number {
  const character = String.fromCharCode(byte);
  if (state === IN_DOUBLE_QUOTES) return character === '"' ? BETWEEN : state;
  if (state === IN_SINGLE_QUOTES) return character === "'" ? BETWEEN : state;
  if (character === ">") return state === AFTER_SLASH ? SELF_CLOSED : CLOSED;
  if (isSpace(byte)) return state === IN_ATTRIBUTE || state === BEFORE_VALUE ? state : BETWEEN;
  if (state === BEFORE_VALUE && character === '"') return IN_DOUBLE_QUOTES;
  if (state === BEFORE_VALUE && character === "'") return IN_SINGLE_QUOTES;
  if (state === BEFORE_VALUE || state === IN_BARE_VALUE) return IN_BARE_VALUE;
  if (character === "/") return AFTER_SLASH;
  if (state === IN_NAME) return IN_NAME;
  return state === IN_ATTRIBUTE && character === "=" ? BEFORE_VALUE : IN_ATTRIBUTE;
}

/** The next state is at `state * 256 + byte`. */
export function tagStates(): Uint8Array {
  const table = new Uint8Array(CLOSED * 256);
  for (let state = 0; state < CLOSED; state++) {
    table.fill(follow(state, code("a")), state * 256);
    for (const byte of Array.from("\t\n\f\r \"'/=>", code)) table[state * 256 + byte] = follow(state, byte);
  }
  return table;
}
