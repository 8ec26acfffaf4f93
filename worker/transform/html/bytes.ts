// Reading ASCII markup out of bytes, whatever the page's charset.

export const code = (character: string) => character.charCodeAt(0);

const LOWER_CASE_BIT = 0x20;
export const SLASH = code("/");
export const CLOSE = code(">");

export const isSpace = (byte: number) =>
  byte <= 0x20 && (byte === 0x20 || byte === 0x0a || byte === 0x09 || byte === 0x0d || byte === 0x0c);

export const isLetter = (byte: number) => (byte | LOWER_CASE_BIT) >= 0x61 && (byte | LOWER_CASE_BIT) <= 0x7a;

export const endsName = (byte: number) => byte === CLOSE || byte === SLASH || isSpace(byte);

/** -1 past the end. */
export const byteAt = (bytes: Uint8Array, at: number) => (at < bytes.length ? (bytes[at] as number) : -1);

/** The position of the next such byte, or the end. Runs are short, so a call to `indexOf` costs more. */
export function find(bytes: Uint8Array, wanted: number, from: number): number {
  let at = from;
  while (at < bytes.length && bytes[at] !== wanted) at++;
  return at;
}

/** Whether `text`, which is in lower case, stands here in any case. Undefined if the bytes end before that is known. */
export function spells(bytes: Uint8Array, at: number, text: string): boolean | undefined {
  for (let index = 0; index < text.length; index++) {
    const byte = byteAt(bytes, at + index);
    if (byte < 0) return undefined;
    if ((isLetter(byte) ? byte | LOWER_CASE_BIT : byte) !== text.charCodeAt(index)) return false;
  }
  return true;
}

/** The same for the start of a tag, such as `</script`, whose name must end there. */
export function spellsTag(bytes: Uint8Array, at: number, text: string): boolean | undefined {
  const isSpelt = spells(bytes, at, text);
  if (!isSpelt) return isSpelt;
  const next = byteAt(bytes, at + text.length);
  return next < 0 ? undefined : endsName(next);
}
