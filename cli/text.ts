// Text as people save it: with a byte-order mark, as UTF-16 from PowerShell, with CRLF.
import { isUtf8 } from "node:buffer";
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { UserError } from "./command.ts";

const MAX_FILE_BYTES = 64 * 2 ** 20;
const TOO_LARGE = "it is larger than 64 MB";
const FILE_ERRORS: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission denied",
};

/** Turns a failure to open `path` into a message for the user. */
export function unreadable(path: string, error: unknown): UserError {
  const { code = "", message } = error as NodeJS.ErrnoException;
  return new UserError(`cannot read ${path}: ${FILE_ERRORS[code] ?? message}`);
}

/** UTF-8, unless a byte-order mark says otherwise. */
export const decoderFor = (start: Uint8Array) => new TextDecoder(getBOMEncoding(start) ?? "utf-8");

/** A whole file of at most 64 MB, with LF line ends. */
export function readTextFile(path: string): string {
  let bytes: Uint8Array;
  try {
    if (statSync(path).size > MAX_FILE_BYTES) throw new Error(TOO_LARGE);
    bytes = readFileSync(path);
  } catch (error) {
    throw unreadable(path, error);
  }
  return textOf(path, bytes);
}

/** As `readTextFile`. */
export async function readStandardInput(): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > MAX_FILE_BYTES) throw unreadable("standard input", new Error(TOO_LARGE));
    chunks.push(chunk);
  }
  return textOf("standard input", Buffer.concat(chunks));
}

/** Bytes that are not text are an error, never a guess. */
function textOf(name: string, bytes: Uint8Array): string {
  const decoder = decoderFor(bytes);
  const text = decoder.decode(bytes).replace(/\r\n?/g, "\n");
  const fault = text.search(decoder.encoding === "utf-8" && !isUtf8(bytes) ? /[\0\ufffd]/ : /\0/);
  if (fault < 0) return text;
  const line = text.slice(0, fault).split("\n").length;
  throw new UserError(`${name}:${line}: this line is not valid UTF-8 text. Save the file as UTF-8.`);
}

export interface Line {
  /** From 1. */
  number: number;
  /** Without its line end. Undefined when it was longer than the cap. */
  text: string | undefined;
}

/** Streams lines in flat memory, blank ones included. */
export async function* readLines(
  input: AsyncIterable<Uint8Array>,
  maxLength = 4 * 2 ** 20,
): AsyncGenerator<Line> {
  let number = 0;
  let pending: string | undefined = "";
  const extended = (piece: string) =>
    pending === undefined || pending.length + piece.length > maxLength ? undefined : pending + piece;
  for await (const text of decodeText(input)) {
    const pieces = text.split("\n");
    const last = pieces.pop() ?? "";
    for (const piece of pieces) {
      yield { number: ++number, text: extended(piece)?.replace(/\r$/, "") };
      pending = "";
    }
    pending = extended(last);
  }
  if (pending !== "") yield { number: number + 1, text: pending?.replace(/\r$/, "") };
}

/** Streams text. Bytes that are not UTF-8 become U+FFFD, since one visitor's must not end a log. */
export async function* decodeText(input: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  let decoder: ReturnType<typeof decoderFor> | undefined;
  let held: Uint8Array = new Uint8Array();
  for await (const chunk of input) {
    held = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
    // A pipe may deliver half of a mark.
    if (!decoder && held.length < 2) continue;
    decoder ??= decoderFor(held);
    yield decoder.decode(held, { stream: true });
    held = new Uint8Array();
  }
  yield (decoder ?? decoderFor(held)).decode(held);
}

/** Writes a line to standard output, and waits if the reader is behind. */
export async function writeLine(text: string): Promise<void> {
  if (!process.stdout.write(`${text}\n`)) await once(process.stdout, "drain");
}
