const READ_BYTES = 64 * 1024;

/**
 * Streams a page through a rewriter that only adds to it, and that has added nothing until `hasAdded` says so.
 *
 * HTMLRewriter fails in mid-page on markup that it finds ambiguous, such as a `<style>` inside a `<select>`.
 * So input is held until it has come out again, and after a failure the rest is sent as it came.
 * `tee` cannot do this: it deadlocks when one branch is read while the rewriter waits to write.
 */
export function rewriteOrPass(
  body: ReadableStream<Uint8Array>,
  rewriter: HTMLRewriter,
  hasAdded: () => boolean,
): ReadableStream<Uint8Array> {
  const source = readerOf(body);
  const held: Uint8Array[] = [];

  async function readAndHold(): Promise<Uint8Array | undefined> {
    const value = await source.read();
    // A stream may take over the buffer that it is given.
    if (value) held.push(value.slice());
    return value;
  }

  function release(length: number): void {
    for (let left = length; left > 0 && held[0]; ) {
      const [first] = held;
      if (first.length > left) held[0] = first.subarray(left);
      else held.shift();
      left -= first.length;
    }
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
        release(chunk.length);
        yield chunk;
      }
    } catch (error) {
      if (hasAdded()) throw error;
      do yield* held.splice(0);
      while (await readAndHold());
      yield* held;
    } finally {
      void Promise.allSettled([rewritten.cancel(), source.cancel()]);
    }
  }

  return streamOf(output());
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
