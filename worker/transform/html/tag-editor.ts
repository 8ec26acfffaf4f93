// A streaming HTML tokeniser that reports a few tags and can edit around them. It follows section 13.2.5 of the
// HTML standard. HTMLRewriter would cut a page short at markup that it finds ambiguous, such as a `<style>` in a `<select>`.

import type { SkipFinder } from "../../engine/html.ts";
import { concatenate, utf8 } from "../../util/bytes.ts";
import { byteAt, CLOSE, code, endsName, find, isLetter, SLASH, spells, spellsTag } from "./bytes.ts";
import {
  CLOSED,
  FOREIGN,
  IN_NAME,
  LONGEST_NAME,
  RAW_TEXT,
  REPORTED,
  reportedName,
  SELF_CLOSED,
  Tag,
  tagStates,
} from "./tag.ts";

/** `replace` takes the place of a script's whole element. */
export type Edit = { before: string } | { replace: string };

export interface TagHandler {
  /** Gets the doctype as a tag named `!doctype`. */
  onTag(tag: Tag): Edit | undefined;
  /** What to add at the end. It is not asked if the page stops inside a tag, a comment or a script. */
  onEnd(): string;
}

/** A reported tag is held back until it ends. One longer than this is passed on, and not reported. */
const MAX_HELD_BYTES = 64 * 1024;

const [OPEN, DASH, BANG, QUESTION] = [code("<"), code("-"), code("!"), code("?")];
const NO_BYTES: Uint8Array = new Uint8Array();

const NAMES = REPORTED.join(" ");

/** Made for the first page. */
let table: Uint8Array | undefined;

type State = "text" | "tag" | "raw-text" | "comment" | "bogus-comment";

export class TagEditor {
  readonly #handler: TagHandler;
  readonly #findSkips: SkipFinder;
  readonly #table: Uint8Array;
  /** The stretches of `#bytes` that need not be read, and the place in that list of the next. */
  #skips: ArrayLike<number> = [];
  #nextSkip = 0;
  /** What has not been passed on: the last chunk, after whatever was held back from earlier ones. */
  #bytes = NO_BYTES;
  #at = 0;
  #passed = 0;
  #output: Uint8Array[] = [];
  #state: State = "text";
  #tagState = IN_NAME;
  /** Of the tag being read: its name if it is a reported one, and its position while it is held. */
  #name: string | undefined;
  #isEnd = false;
  #heldFrom = -1;
  /** What ends the raw text, such as `</style`. */
  #closer = "";
  /** After `<!--` in a script, a `<script` makes the next `</script` part of the text. */
  #scriptEscapes = 0;
  #isRemoving = false;
  #foreignDepth = 0;
  #templateDepth = 0;

  constructor(handler: TagHandler, findSkips: SkipFinder) {
    this.#handler = handler;
    this.#findSkips = findSkips;
    this.#table = table ??= tagStates();
  }

  /** The bytes that are ready to send, in a buffer of their own. It keeps no reference to `chunk`. */
  write(chunk: Uint8Array): Uint8Array {
    this.#bytes = this.#bytes.length === 0 ? chunk : concatenate([this.#bytes, chunk]);
    this.#skips = this.#findSkips(this.#bytes, NAMES);
    this.#nextSkip = 0;
    while (this.#at < this.#bytes.length && this.#step());
    if (this.#at - this.#heldFrom > MAX_HELD_BYTES) this.#heldFrom = -1;
    const settled = this.#heldFrom < 0 ? this.#at : this.#heldFrom;
    this.#passUpTo(settled);
    this.#bytes = settled === this.#bytes.length ? NO_BYTES : this.#bytes.slice(settled);
    this.#at -= settled;
    this.#passed = 0;
    if (this.#heldFrom > 0) this.#heldFrom = 0;
    return concatenate(this.#output.splice(0));
  }

  end(): Uint8Array {
    if (this.#isRemoving) return NO_BYTES;
    if (this.#state !== "text" || this.#bytes.length > 0) return this.#bytes;
    const added = this.#handler.onEnd();
    return added === "" ? NO_BYTES : utf8(added);
  }

  /** Moves on, or returns false where it must see more bytes first. */
  #step(): boolean {
    switch (this.#state) {
      case "text":
        return this.#readText();
      case "tag":
        return this.#readTag();
      case "raw-text":
        return this.#readRawText();
      case "comment":
        return this.#readComment();
      case "bogus-comment": {
        const close = find(this.#bytes, CLOSE, this.#at);
        return close < this.#bytes.length
          ? this.#enter("text", close + 1)
          : this.#enter("bogus-comment", close);
      }
    }
  }

  #enter(state: State, at: number): true {
    this.#state = state;
    this.#at = at;
    return true;
  }

  #readText(): boolean {
    const bytes = this.#bytes;
    const at = find(bytes, OPEN, this.#afterSkip());
    this.#at = at;
    const second = byteAt(bytes, at + 1);
    if (second === BANG) return this.#openDeclaration(at);
    const nameAt = second === SLASH ? at + 2 : at + 1;
    const first = byteAt(bytes, nameAt);
    if (first < 0) return false;
    if (isLetter(first)) return this.#openTag(at, nameAt);
    return this.#enter(second === SLASH || second === QUESTION ? "bogus-comment" : "text", at + 1);
  }

  /** Where the reading of text goes on. */
  #afterSkip(): number {
    const skips = this.#skips;
    for (; this.#nextSkip < skips.length; this.#nextSkip += 2) {
      const end = skips[this.#nextSkip + 1] as number;
      if (end > this.#at) return (skips[this.#nextSkip] as number) <= this.#at ? end : this.#at;
    }
    return this.#at;
  }

  #openDeclaration(at: number): boolean {
    const bytes = this.#bytes;
    const isComment = spells(bytes, at, "<!--");
    if (isComment) {
      const isAbrupt = byteAt(bytes, at + 4) === CLOSE || spells(bytes, at + 4, "->");
      if (isAbrupt === undefined) return false;
      return this.#enter(isAbrupt ? "bogus-comment" : "comment", at + 4);
    }
    const isDoctype = spells(bytes, at, "<!doctype");
    if (isComment === undefined || isDoctype === undefined) return false;
    if (isDoctype) this.#handler.onTag(new Tag("!doctype", false, false, NO_BYTES));
    return this.#enter("bogus-comment", at + 2);
  }

  #openTag(at: number, nameAt: number): boolean {
    const bytes = this.#bytes;
    let end = nameAt + 1;
    while (end < bytes.length && end - nameAt <= LONGEST_NAME && !endsName(byteAt(bytes, end))) end++;
    if (end === bytes.length) return false;
    this.#name = reportedName(bytes, nameAt, end - nameAt);
    this.#isEnd = nameAt > at + 1;
    this.#heldFrom = this.#name === undefined ? -1 : at;
    this.#tagState = IN_NAME;
    this.#enter("tag", end);
    return this.#readTag();
  }

  #readTag(): true {
    const bytes = this.#bytes;
    const table = this.#table;
    let state = this.#tagState;
    let at = this.#at;
    while (at < bytes.length && state < CLOSED)
      state = table[state * 256 + (bytes[at++] as number)] as number;
    this.#tagState = state;
    if (state < CLOSED) return this.#enter("tag", at);
    return this.#name === undefined ? this.#enter("text", at) : this.#closeReportedTag(this.#name, at);
  }

  #closeReportedTag(name: string, end: number): true {
    if (this.#isRemoving) {
      this.#passUpTo(end);
      this.#isRemoving = false;
    } else if (this.#heldFrom >= 0 && end - this.#heldFrom <= MAX_HELD_BYTES) this.#report(name, end);
    this.#heldFrom = -1;

    const isForeign = FOREIGN.includes(name);
    // In HTML's own elements a closing slash means nothing.
    if (this.#tagState === SELF_CLOSED && !this.#isEnd && (isForeign || this.#foreignDepth > 0)) {
      this.#passUpTo(end);
      this.#isRemoving = false;
      return this.#enter("text", end);
    }
    const nesting = this.#isEnd ? -1 : 1;
    if (isForeign) this.#foreignDepth = Math.max(0, this.#foreignDepth + nesting);
    if (name === "template") this.#templateDepth = Math.max(0, this.#templateDepth + nesting);
    if (this.#isEnd || !RAW_TEXT.includes(name)) return this.#enter("text", end);
    this.#closer = `</${name}`;
    this.#scriptEscapes = 0;
    return this.#enter("raw-text", end);
  }

  #report(name: string, end: number): void {
    const afterName = this.#bytes.subarray(this.#heldFrom + name.length + (this.#isEnd ? 2 : 1), end - 1);
    const isInert = this.#foreignDepth + this.#templateDepth > 0;
    const edit = this.#handler.onTag(new Tag(name, this.#isEnd, isInert, afterName));
    if (!edit) return;
    this.#passUpTo(this.#heldFrom);
    this.#output.push(utf8("before" in edit ? edit.before : edit.replace));
    this.#isRemoving = "replace" in edit;
  }

  #readComment(): boolean {
    const bytes = this.#bytes;
    const at = find(bytes, DASH, this.#at);
    this.#at = at;
    const ends = spells(bytes, at, "-->") || spells(bytes, at, "--!>");
    if (ends === undefined) return false;
    return this.#enter(ends ? "bogus-comment" : "comment", at + 1);
  }

  #readRawText(): boolean {
    const bytes = this.#bytes;
    if (this.#closer === "</plaintext") return this.#enter("raw-text", bytes.length);
    let at = this.#at;
    if (this.#scriptEscapes === 0) at = find(bytes, OPEN, at);
    else while (at < bytes.length && bytes[at] !== OPEN && bytes[at] !== DASH) at++;
    this.#at = at;
    const closes = spellsTag(bytes, at, this.#closer);
    if (closes === undefined) return false;
    if (closes && this.#scriptEscapes < 2) return this.#enter("text", at);
    if (closes) this.#scriptEscapes = 1;
    else if (this.#closer === "</script" && !this.#followScriptEscapes(at)) return false;
    return this.#enter("raw-text", at + 1);
  }

  #followScriptEscapes(at: number): boolean {
    const bytes = this.#bytes;
    const escapes = this.#scriptEscapes;
    const deepens =
      escapes === 0 ? spells(bytes, at, "<!--") : escapes === 1 && spellsTag(bytes, at, "<script");
    const ends = spells(bytes, at, "-->");
    if (deepens === undefined || ends === undefined) return false;
    if (deepens) this.#scriptEscapes++;
    if (ends) this.#scriptEscapes = 0;
    return true;
  }

  #passUpTo(end: number): void {
    if (!this.#isRemoving && end > this.#passed) this.#output.push(this.#bytes.subarray(this.#passed, end));
    this.#passed = end;
  }
}
