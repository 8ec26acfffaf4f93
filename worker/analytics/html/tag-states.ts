// Where a tag ends: the standard's states from its name to its `>`, as a table, since most of a page's bytes pass here.
import { isSpace } from "./bytes.ts";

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
export const TAG_STATES = Uint8Array.from({ length: CLOSED * 256 }, (_, at) => follow(at >> 8, at & 255));
