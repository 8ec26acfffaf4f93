// Opens a log, whatever its compression, encoding and format, as a stream of entries.
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { streamValues } from "../json-stream.ts";
import { asObject, asText } from "../loose-json.ts";
import { decoderFor, decodeText, readLines } from "../text.ts";
import type { Entry, Unreadable } from "./entry.ts";
import { ANY_FORMAT, type LogFile, readLine, readValue } from "./formats.ts";
import { readHarEntry } from "./har.ts";

type Bytes = AsyncIterable<Uint8Array>;

const HEAD_BYTES = 4096;
const MAX_LINE_LENGTH = 2 ** 20;
const TOO_LONG: Unreadable = { cause: "it is longer than 1 MB" };
const BARE_CR: Unreadable = { cause: "it holds a CR with no LF. Save the file with LF or CRLF line ends" };
const HAS_NUL: Unreadable = {
  cause: "it holds NUL bytes, as UTF-16 with no byte-order mark does. Save the file as UTF-8",
};

/** By the hex of their first bytes. */
const OTHER_ARCHIVES = { "28b52ffd": "zstd", "425a68": "bzip2", fd377a585a: "xz", "504b0304": "zip" };

/** Throws, with the cause, if the file as a whole cannot be read any further. */
export async function* readEntries(input: Bytes, site: string, format = ANY_FORMAT): AsyncGenerator<Entry> {
  const { head, bytes } = await decompressed(input);
  const file: LogFile = { site };
  const path = documentPath(decoderFor(head).decode(head).trimStart());
  if (path === undefined) {
    for await (const { number, text } of readLines(bytes, MAX_LINE_LENGTH)) {
      const line = text?.trim();
      const read =
        line === undefined ? TOO_LONG : line.includes("\r") ? BARE_CR : readLine(line, format, file);
      if (read)
        yield {
          position: number,
          read: "cause" in read && line?.includes("\0") ? HAS_NUL : read,
          text: line ?? "",
        };
    }
    return;
  }
  let position = 0;
  for await (const value of streamValues(decodeText(bytes), path)) {
    const read = path === HAR_ENTRIES ? readHarEntry(value) : readValue(value, format, file);
    const text =
      "cause" in read ? (asText(asObject(asObject(value).request).url) ?? JSON.stringify(value)) : "";
    yield { position: ++position, read, text };
  }
}

const HAR_ENTRIES = "$.log.entries.*";

/** Where the entries are in a JSON document. Undefined for a file with one entry a line. */
function documentPath(start: string): string | undefined {
  if (/^\[\s*[{\]]/.test(start)) return "$.*";
  if (!start.startsWith("{")) return undefined;
  if (/"log"\s*:\s*\{\s*"(?:version|creator|browser|pages|entries|comment|_\w+)"/.test(start))
    return HAR_ENTRIES;
  return /^\{[ \t]*[\r\n]\s*"/.test(start) ? "$" : undefined;
}

async function decompressed(file: Bytes): Promise<{ head: Buffer; bytes: Bytes }> {
  const raw = await peek(file);
  const magic = raw.head.toString("hex", 0, 8);
  // The stream itself reports a failure to whoever reads it.
  if (magic.startsWith("1f8b")) return peek(pipeline(raw.bytes, createGunzip(), () => {}));
  const [, archive] = Object.entries(OTHER_ARCHIVES).find(([prefix]) => magic.startsWith(prefix)) ?? [];
  if (archive) throw new Error(`it is a ${archive} file. Unpack it, or pipe it in unpacked`);
  return raw;
}

/** The first bytes of a stream, and the whole stream again. */
async function peek(source: Bytes): Promise<{ head: Buffer; bytes: Bytes }> {
  const chunks = source[Symbol.asyncIterator]();
  let taken: Buffer = Buffer.alloc(0);
  let failure: unknown;
  try {
    while (taken.length < HEAD_BYTES) {
      const { done, value } = await chunks.next();
      if (done) break;
      taken = Buffer.concat([taken, value]);
    }
  } catch (error) {
    failure = error;
  }
  async function* bytes() {
    yield taken;
    if (failure) throw failure;
    yield* { [Symbol.asyncIterator]: () => chunks };
  }
  return { head: taken.subarray(0, HEAD_BYTES), bytes: bytes() };
}
