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
  const source = body.getReader();
  const held: Uint8Array[] = [];

  async function readAndHold(): Promise<Uint8Array | undefined> {
    const { value } = await source.read();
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
    try {
      // With no headers the rewriter refuses no charset, and passes bytes on as they are.
      for await (const chunk of rewriter.transform(new Response(streamOf(input()))).body ?? []) {
        release(chunk.length);
        yield chunk;
      }
    } catch (error) {
      if (hasAdded()) throw error;
      do yield* held.splice(0);
      while (await readAndHold());
      yield* held;
    } finally {
      source.cancel().catch(() => {});
    }
  }

  return streamOf(output());
}

/** workerd has `ReadableStream.from`, but the published types do not always. */
function streamOf(chunks: AsyncIterable<Uint8Array>): ReadableStream<Uint8Array> {
  return (ReadableStream as unknown as { from: typeof streamOf }).from(chunks);
}
