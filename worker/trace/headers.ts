import { utf8 } from "../util/bytes.ts";

const BEYOND_LATIN_1 = /[\u0100-\uffff]/;
const decoder = new TextDecoder();

const toBytes = (text: string) => Array.from(utf8(text), (byte) => String.fromCharCode(byte)).join("");
const toText = (bytes: string) => decoder.decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));

/**
 * workerd reads a header's value as UTF-8, while Node's Headers holds one byte a character.
 * Iteration still gives the bytes, so that a copy can be made.
 */
class UnicodeHeaders extends Headers {
  override get(name: string): string | null {
    const value = super.get(name);
    return value === null ? null : toText(value);
  }

  override forEach(visit: (value: string, name: string, headers: never) => void): void {
    for (const [name, value] of this) visit(toText(value), name, this as never);
  }
}

/** Headers that read the same in Node as in workerd. Throws a TypeError for a name or value that HTTP forbids. */
export function headersOf(pairs: [name: string, value: string][]): Headers {
  return pairs.some(([, value]) => BEYOND_LATIN_1.test(value))
    ? new UnicodeHeaders(pairs.map(([name, value]): [string, string] => [name, toBytes(value)]))
    : new Headers(pairs);
}
