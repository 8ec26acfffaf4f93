/**
 * Reads in large pieces, each of which is valid only until the next. Every piece costs CPU time, and the
 * runtime's own streams give 4 KB at a time unless they are handed a buffer.
 */
export function readerOf(
  stream: ReadableStream<Uint8Array>,
  bufferBytes: number,
): { read(): Promise<Uint8Array | undefined>; cancel(reason?: unknown): Promise<void>; release(): void } {
  try {
    const reader = stream.getReader({ mode: "byob" });
    let buffer = new ArrayBuffer(bufferBytes);
    return {
      async read() {
        const { done, value } = await reader.read(new Uint8Array(buffer));
        if (done) return undefined;
        buffer = value.buffer;
        return value;
      },
      cancel: (reason) => reader.cancel(reason),
      release: () => reader.releaseLock(),
    };
  } catch {
    // A stream that a script made takes no buffer.
    const reader = stream.getReader();
    return {
      read: async () => (await reader.read()).value,
      cancel: (reason) => reader.cancel(reason),
      release: () => reader.releaseLock(),
    };
  }
}
