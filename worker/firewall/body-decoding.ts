import type { HeaderReader } from "../http/request-headers.ts";

/** How much of a body the firewall reads, both as sent and once decoded. */
export const PREFIX_BYTES = 128 * 1024;

export interface Decoded {
  bytes: Uint8Array;
  /** Whether decoding gave more than the prefix holds. */
  overflowed: boolean;
  /** False if some of the text is still hidden. */
  complete: boolean;
}

const FORMATS = new Map<string, "gzip" | "deflate">([
  ["gzip", "gzip"],
  ["x-gzip", "gzip"],
  ["deflate", "deflate"],
]);
/** Deflate expands a thousandfold at most, and the runtime expands all that it is given. */
const SLICE_BYTES = 1024;
/** Charsets in which ASCII text is not ASCII bytes, UTF-16 aside. */
const OPAQUE_CHARSET =
  /charset\s*=\s*"?(?:utf-?(?:7|32)|ucs-?4|ebcdic|(?:x-|cs)?(?:ibm|cp)-?(?:0?37|[245]\d\d|87[015]|1026|1047|114\d)\b)/i;
const UTF16_CHARSET = /charset\s*=\s*"?(?:utf-?16|ucs-?2|unicode)/i;

/** Undoes a body's content coding and UTF-16. `isCut` says that `sent` is only its start. */
export async function decodeBody(sent: Uint8Array, headers: HeaderReader, isCut: boolean): Promise<Decoded> {
  const coding = headers.get("content-encoding")?.trim().toLowerCase() || "identity";
  const format = FORMATS.get(coding);
  const inflated =
    format && sent.length > 0
      ? await inflate(sent, format, isCut)
      : { bytes: sent, overflowed: false, complete: coding === "identity" || sent.length === 0 };
  return decodeCharset(inflated, headers.get("content-type") ?? "");
}

async function inflate(sent: Uint8Array, format: "gzip" | "deflate", isCut: boolean): Promise<Decoded> {
  const { readable, writable } = new DecompressionStream(format);
  const reader = readable.getReader();
  const output = new Uint8Array(PREFIX_BYTES);
  let length = 0;
  let isFed = false;
  const feeding = (async () => {
    const writer = writable.getWriter();
    for (let at = 0; at < sent.length && length <= PREFIX_BYTES; at += SLICE_BYTES) {
      await writer.write(sent.slice(at, at + SLICE_BYTES));
    }
    isFed = true;
    await writer.close();
  })().catch(() => {
    // The reader meets the same error.
  });

  let complete = true;
  try {
    while (length <= PREFIX_BYTES) {
      const { done, value } = await reader.read();
      if (done) break;
      output.set(value.subarray(0, PREFIX_BYTES - length), length);
      length += value.length;
    }
    await reader.cancel();
  } catch {
    // A stream that was cut at the prefix must end early; any other is corrupt.
    complete = isCut && isFed;
  }
  await feeding;
  const bytes = length === 0 && !complete ? sent : output.subarray(0, length);
  return { bytes, overflowed: length > PREFIX_BYTES, complete };
}

function decodeCharset(decoded: Decoded, contentType: string): Decoded {
  const { bytes } = decoded;
  const encoding = utf16Encoding(bytes, contentType);
  if (encoding === undefined) {
    return isUtf32(bytes) || OPAQUE_CHARSET.test(contentType) ? { ...decoded, complete: false } : decoded;
  }
  const text = new TextEncoder().encode(new TextDecoder(encoding).decode(bytes));
  return {
    ...decoded,
    bytes: text.subarray(0, PREFIX_BYTES),
    overflowed: decoded.overflowed || text.length > PREFIX_BYTES,
  };
}

/** The bytes decide: ASCII that only claims to be UTF-16 would decode to nonsense, and so go unread. */
function utf16Encoding(bytes: Uint8Array, contentType: string): "utf-16le" | "utf-16be" | undefined {
  const [a, b, c, d] = bytes;
  if (bytes.length < 4 || isUtf32(bytes)) return undefined;
  if ((a === 0xff && b === 0xfe) || (a && !b && c && !d)) return "utf-16le";
  if ((a === 0xfe && b === 0xff) || (!a && b && !c && d)) return "utf-16be";
  const zero = UTF16_CHARSET.test(contentType) ? bytes.indexOf(0) : -1;
  if (zero < 0) return undefined;
  return zero % 2 === 1 ? "utf-16le" : "utf-16be";
}

function isUtf32(bytes: Uint8Array): boolean {
  if (bytes.length < 8) return false;
  return (
    (!bytes[2] && !bytes[3] && !!bytes[4] && !bytes[6] && !bytes[7]) ||
    (!bytes[0] && !bytes[1] && !bytes[4] && !bytes[5] && !!bytes[7])
  );
}
