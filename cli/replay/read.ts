// Opens a log, whatever its compression, encoding and format, as a stream of entries.
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { streamValues } from "../json-stream.ts";
import { asObject, asText } from "../loose-json.ts";
import { decodeText, readLines } from "../text.ts";
import { readAccessLine } from "./access-log.ts";
import type { Entry, LoggedRequest, Unreadable } from "./entry.ts";
import { readHarEntry } from "./har.ts";
import { readLogpushRecord } from "./logpush.ts";

type Bytes = AsyncIterable<Uint8Array>;

const HEAD_BYTES = 4096;
const MAX_LINE_LENGTH = 2 ** 20;
const TOO_LONG: Unreadable = { cause: "it is longer than 1 MB" };
const BARE_CR: Unreadable = { cause: "it holds a CR with no LF. Save the file with LF or CRLF line ends" };
const NOT_JSON: Unreadable = { cause: "it starts as JSON, but is cut short or malformed" };

/** By the hex of their first bytes. */
const OTHER_ARCHIVES = { "28b52ffd": "zstd", "425a68": "bzip2", fd377a585a: "xz", "504b0304": "zip" };

/** Throws, with the cause, if the file as a whole cannot be read any further. */
export async function* readEntries(file: Bytes, site: string): AsyncGenerator<Entry> {
  const { head, bytes } = await decompressed(file);
  // Dropping the zero bytes and the mark is enough to recognise a format in UTF-16.
  const start = head.toString("latin1").replace(/[\0\x80-\xff]/g, "");
  const path = documentPath(start.trimStart());
  if (path === undefined) {
    for await (const { number, text } of readLines(bytes, MAX_LINE_LENGTH)) {
      const line = text?.trim();
      if (line !== "") yield { position: number, read: readLine(line, site), text: line ?? "" };
    }
    return;
  }
  let position = 0;
  for await (const value of streamValues(decodeText(bytes), path)) {
    const read = path === HAR_ENTRIES ? readHarEntry(value) : readLogpushRecord(value, site);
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
  if (/"log"\s*:\s*\{/.test(start) && !start.includes('"ClientRequest')) return HAR_ENTRIES;
  return /^\{[ \t]*[\r\n]\s*"/.test(start) ? "$" : undefined;
}

function readLine(line: string | undefined, site: string): LoggedRequest | Unreadable {
  if (line === undefined) return TOO_LONG;
  if (line.includes("\r")) return BARE_CR;
  if (!line.startsWith("{")) return readAccessLine(line, site);
  let record: unknown;
  try {
    record = JSON.parse(line);
  } catch {
    return NOT_JSON;
  }
  return readLogpushRecord(record, site);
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
