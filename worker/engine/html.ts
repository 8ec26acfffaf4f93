import type { Engine } from "./engine.ts";

/**
 * The start and the end, in turn, of stretches that hold no comment, no doctype and none of these tags, whose names
 * are apart by spaces. A tokeniser that is reading text anywhere in one may go on from its end. wasm/html/ finds them.
 */
export type SkipFinder = (html: Uint8Array, names: string) => ArrayLike<number>;

/** Less is quicker to read than to copy in. */
const MIN_BYTES = 2048;
/** Wasm's memory never shrinks. The runtime's pieces are smaller than this. */
const MAX_BYTES = 256 * 1024;

export function skipFinder(engine: Engine): SkipFinder {
  return (html, names) =>
    html.length < MIN_BYTES || html.length > MAX_BYTES
      ? []
      : engine.run(({ wasm }) => wasm.skippableHtml(html, names));
}
