// Text as people save it: with a byte-order mark, as UTF-16 from PowerShell, with CRLF.
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { UserError } from "./command.ts";

const MAX_FILE_BYTES = 64 * 2 ** 20;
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

/** Without a mark, UTF-16 shows as a zero byte beside the first character, which is ASCII in all our formats. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return "utf-16be";
  return "utf-8";
}

/** A whole file of at most 64 MB, with LF line ends. Bytes that are not text are an error, never a guess. */
export function readTextFile(path: string): string {
  let bytes: Uint8Array;
  try {
    if (statSync(path).size > MAX_FILE_BYTES) throw new Error("it is larger than 64 MB");
    bytes = readFileSync(path);
  } catch (error) {
    throw unreadable(path, error);
  }
  const encoding = encodingOf(bytes);
  try {
    return new TextDecoder(encoding, { fatal: true, ignoreBOM: false }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    const [before = ""] = new TextDecoder(encoding).decode(bytes).split("\ufffd");
    const line = before.split("\n").length;
    throw new UserError(
      `${path}:${line}: this line is not valid ${encoding.toUpperCase()}. Save the file as UTF-8.`,
    );
  }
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

/** Streams text in whichever encoding the first bytes show. */
export async function* decodeText(input: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let head: Uint8Array = new Uint8Array();
  for await (const chunk of input) {
    if (decoder) {
      yield decoder.decode(chunk, { stream: true });
      continue;
    }
    head = Buffer.concat([head, chunk]);
    if (head.length < 2) continue;
    decoder = new TextDecoder(encodingOf(head));
    yield decoder.decode(head, { stream: true });
  }
  yield decoder ? decoder.decode() : new TextDecoder().decode(head);
}

/** Writes a line to standard output, and waits if the reader is behind. */
export async function writeLine(text: string): Promise<void> {
  if (!process.stdout.write(`${text}\n`)) await once(process.stdout, "drain");
}
