const encoder = new TextEncoder();

export const utf8 = (text: string) => encoder.encode(text);

export function concatenate(pieces: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    whole.set(piece, offset);
    offset += piece.length;
  }
  return whole;
}

export function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export async function sha256(text: string): Promise<Uint8Array> {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", utf8(text)));
}

export const randomBytes = (length: number) => crypto.getRandomValues(new Uint8Array(length));

/** Compares a secret with a guess in a time that tells nothing of where they differ, or of the secret's length. */
export async function sameSecret(secret: string, guess: string): Promise<boolean> {
  const [a, b] = await Promise.all([sha256(secret), sha256(guess)]);
  return a.reduce((difference, byte, index) => difference | (byte ^ (b[index] ?? 0)), 0) === 0;
}
