import type { IncomingMessage } from "node:http";

export interface Peeked {
  /** Null for a request without a body. */
  stream: ReadableStream<Uint8Array> | null;
  /** Stops reading, and puts back what was read, so that the app finds the body untouched. */
  restore(): void;
}

/** Lets the firewall read the start of a body that the app will read again. */
export function peekBody(request: IncomingMessage): Peeked {
  const { headers, httpVersionMajor, method } = request;
  // HTTP/2 frames a body by itself, and need not announce it.
  const mayHaveBody =
    httpVersionMajor > 1
      ? method !== "GET" && method !== "HEAD"
      : headers["transfer-encoding"] !== undefined || Number(headers["content-length"]) > 0;
  if (!mayHaveBody) return { stream: null, restore() {} };
  if (request.readableDidRead)
    throw new Error("merlon() must come before any middleware that reads the body, or it cannot inspect it.");

  const taken: Buffer[] = [];
  let stopWaiting = () => {};
  const changed = () =>
    new Promise<void>((resolve) => {
      const wake = () => {
        stopWaiting();
        resolve();
      };
      stopWaiting = () => request.off("readable", wake).off("close", wake);
      request.on("readable", wake).on("close", wake);
    });

  const source: UnderlyingSource<Uint8Array> = {
    async pull(controller) {
      while (request.readableLength === 0 && !hasArrived(request)) {
        if (request.destroyed) throw new Error("the client has gone");
        await changed();
      }
      if (request.readableLength === 0) return controller.close();
      // Asking for just what is there never ends the stream, after which nothing could be put back.
      const piece: Buffer = request.read(request.readableLength);
      taken.push(piece);
      controller.enqueue(piece);
    },
  };
  return {
    stream: new ReadableStream<Uint8Array>(source, { highWaterMark: 0 }),
    restore() {
      stopWaiting();
      if (taken.length > 0) request.unshift(Buffer.concat(taken.splice(0)));
    },
  };
}

/** Whether the last byte is in. HTTP/2's `complete` waits until it has been read too. */
function hasArrived(request: IncomingMessage): boolean {
  return (
    request.complete || (request as { stream?: { readableEnded: boolean } }).stream?.readableEnded === true
  );
}
