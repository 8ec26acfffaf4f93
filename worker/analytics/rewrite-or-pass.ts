const READ_BYTES = 64 * 1024;

/** What the rewriter has done so far. It adds in one place at most. */
export interface Edits {
  addedBytes: number;
  hasRemoved: boolean;
}

/**
 * Streams a page through a rewriter, which keeps `edits` up to date.
 *
 * HTMLRewriter fails in mid-page on markup that it finds ambiguous, such as a `<style>` inside a `<select>`.
 * So input is held until it has come out again, and after a failure the rest is sent as it came.
 * `tee` cannot do this: it deadlocks when one branch is read while the rewriter waits to write.
 */
export function rewriteOrPass(
  body: ReadableStream<Uint8Array>,
  rewriter: HTMLRewriter,
  edits: Readonly<Edits>,
): ReadableStream<Uint8Array> {
  const source = readerOf(body);
  const held = new Held(edits);

  async function readAndHold(): Promise<Uint8Array | undefined> {
    const value = await source.read();
    // A stream may take over the buffer that it is given.
    if (value) held.chunks.push(value.slice());
    return value;
  }

  async function* input(): AsyncGenerator<Uint8Array> {
    for (let chunk = await readAndHold(); chunk; chunk = await readAndHold()) yield chunk;
  }

  async function* output(): AsyncGenerator<Uint8Array> {
    // With no headers the rewriter refuses no charset, and passes bytes on as they are.
    const rewritten = readerOf(
      rewriter.transform(new Response(streamOf(input()))).body as ReadableStream<Uint8Array>,
    );
    try {
      for (let chunk = await rewritten.read(); chunk; chunk = await rewritten.read()) {
        held.release(chunk);
        yield chunk;
      }
    } catch (error) {
      if (!held.isWhatRemains) throw error;
      do yield* held.chunks.splice(0);
      while (await readAndHold());
      yield* held.chunks;
    } finally {
      void Promise.allSettled([rewritten.cancel(), source.cancel()]);
    }
  }

  return streamOf(output());
}

/** The input that has not yet come out of the rewriter. */
class Held {
  readonly chunks: Uint8Array[] = [];
  readonly #edits: Readonly<Edits>;
  /** How much of the addition has come out. */
  #addedOut = 0;

  constructor(edits: Readonly<Edits>) {
    this.#edits = edits;
  }

  /** Whether these chunks carry on from where the output stopped. */
  get isWhatRemains(): boolean {
    const { addedBytes, hasRemoved } = this.#edits;
    return !hasRemoved && (this.#addedOut === 0 || this.#addedOut === addedBytes);
  }

  release(output: Uint8Array): void {
    const due = this.#edits.addedBytes - this.#addedOut;
    // The addition begins where the output first departs from the input.
    const before = due > 0 && this.#addedOut === 0 ? this.#sharedLength(output) : 0;
    const added = Math.min(due, output.length - before);
    this.#addedOut += added;
    for (let left = output.length - added; left > 0 && this.chunks[0]; ) {
      const [first] = this.chunks;
      if (first.length > left) this.chunks[0] = first.subarray(left);
      else this.chunks.shift();
      left -= first.length;
    }
  }

  #sharedLength(output: Uint8Array): number {
    let length = 0;
    for (const chunk of this.chunks) {
      for (let at = 0; at < chunk.length; at++, length++) if (chunk[at] !== output[length]) return length;
    }
    return length;
  }
}

/** workerd has `ReadableStream.from`, but the published types do not always. */
function streamOf(chunks: AsyncIterable<Uint8Array>): ReadableStream<Uint8Array> {
  return (ReadableStream as unknown as { from: typeof streamOf }).from(chunks);
}

/** Each chunk costs CPU time, and the runtime's own streams give 4 KB at a time unless they are handed a buffer. */
function readerOf(stream: ReadableStream<Uint8Array>): {
  read(): Promise<Uint8Array | undefined>;
  cancel(): Promise<void>;
} {
  try {
    const reader = stream.getReader({ mode: "byob" });
    let buffer = new ArrayBuffer(READ_BYTES);
    return {
      async read() {
        const { done, value } = await reader.read(new Uint8Array(buffer));
        if (done) return undefined;
        buffer = value.buffer;
        return value.slice();
      },
      cancel: () => reader.cancel(),
    };
  } catch {
    const reader = stream.getReader();
    return { read: async () => (await reader.read()).value, cancel: () => reader.cancel() };
  }
}
