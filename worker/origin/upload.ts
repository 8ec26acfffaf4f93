import { declaredLength } from "../http/length.ts";
import { pipeBody, ResumedBody } from "../http/resumed-body.ts";
import type { Runtime } from "../runtime.ts";
import { concatenate } from "../util/bytes.ts";
import { newPipe } from "../util/streams.ts";
import { NETWORK_ERRORS } from "./backend.ts";
import { race, TIMED_OUT } from "./timeouts.ts";

/** An upload slower than this on average has stalled. */
const SLOWEST_BYTES_A_MS = 4;
const LONGEST_UPLOAD_MS = 3_600_000;
/** A longer body waits a moment behind its headers, in case the server refuses it unread. */
const LARGE_BYTES = 128 * 1024;
const HEAD_START_MS = 100;
/** How much of a refusal is read at once, and for how long, in case its connection is about to be reset. */
const MAX_REFUSAL_BYTES = 64 * 1024;
const REFUSAL_MS = 250;

/** The body broke off while the server was taking it, which says nothing of the server's health. */
export class BrokenUpload extends Error {}

type Body = ReadableStream<Uint8Array>;

/**
 * Sends a request whose body is still arriving. The origin's time starts when the body ends,
 * so a slow client is not taken for a slow origin.
 */
export async function upload(
  body: Body,
  length: number | undefined,
  send: (body: Body, signal?: AbortSignal) => Promise<Response>,
  timeoutMs: number,
  { drainsUploads: isBehindProxy }: Runtime,
): Promise<Response | typeof TIMED_OUT> {
  // Only a stream of known length is sent with Content-Length, which many origins require.
  const { readable, writable } = newPipe(length);
  const isLarge = length === undefined ? body instanceof ResumedBody : length > LARGE_BYTES;
  const controller = length === undefined || isLarge ? new AbortController() : undefined;
  let state: "sending" | "sent" | "broken" | "refused" = "sending";
  const answer = send(readable, controller?.signal).then(
    (response) => {
      if (state === "broken" && NETWORK_ERRORS.has(response.status))
        throw new BrokenUpload("the request's body broke off");
      return response;
    },
    (error) => {
      throw state === "broken" ? new BrokenUpload("the request's body broke off") : error;
    },
  );

  async function sendBody(): Promise<void> {
    try {
      await pipeBody(body, writable);
      state = "sent";
    } catch {
      if (state === "refused") return;
      // The pipe stays locked if it failed on its first bytes, as when the server refuses the connection.
      if (!writable.locked) state = "broken";
      // The runtime would end a broken chunked body cleanly, and the origin would take the part for the whole.
      if (length === undefined) controller?.abort();
    }
  }

  // workerd throws a server's answer away if a write fails first, as it does once the server has hung up.
  const isRefusedUnread = isLarge && !isBehindProxy && (await isRefusedSoon(answer));
  const sent = isRefusedUnread ? Promise.resolve() : sendBody();
  const allowance = Math.min(LONGEST_UPLOAD_MS, (length ?? Number.POSITIVE_INFINITY) / SLOWEST_BYTES_A_MS);
  // The pipe also fails when the origin answers early and stops reading, and that answer still counts.
  const afterUpload = sent.then(() => race(answer, timeoutMs));
  const response = await Promise.race([race(answer, timeoutMs + allowance), afterUpload]);
  if (isBehindProxy || response === TIMED_OUT) return response;
  if (!isRefusal(response) || (state as string) === "sent") return secureRefusal(response);

  state = "refused";
  const { refusal, isWhole } = await readRefusal(response);
  if (isWhole) {
    // That frees the client's body, which must be drained for the client to see the answer.
    controller?.abort();
    await within(sent, REFUSAL_MS);
  } else if (isRefusedUnread) {
    // The server may be waiting for the body before it ends its answer.
    void sendBody();
  }
  return refusal;
}

/** A success may be streamed while the body is, but any other answer means that the rest is not wanted. */
const isRefusal = ({ status }: Response) => status >= 300 && status <= 599;

async function isRefusedSoon(answer: Promise<Response>): Promise<boolean> {
  return (
    (await within(
      answer.then(isRefusal, () => true),
      HEAD_START_MS,
    )) === true
  );
}

/** For a body that has been handed to the runtime whole. A server can still refuse it sooner than it is written. */
export async function secureRefusal(response: Response): Promise<Response> {
  const hangsUp = isRefusal(response) && response.headers.get("connection")?.toLowerCase() === "close";
  return hangsUp ? (await readRefusal(response)).refusal : response;
}

/** The status is what matters, so a text that is lost with its connection is left out. */
async function readRefusal(response: Response): Promise<{ refusal: Response; isWhole: boolean }> {
  const { body: source, headers } = response;
  if (!source) return { refusal: response, isWhole: true };
  const reader = source.getReader();
  const pieces: Uint8Array[] = [];
  const deadline = Date.now() + REFUSAL_MS;
  try {
    for (let length = 0; ; ) {
      const pending = reader.read();
      const result = length > MAX_REFUSAL_BYTES ? undefined : await within(pending, deadline - Date.now());
      if (result?.done) return { refusal: new Response(concatenate(pieces), response), isWhole: true };
      if (!result) {
        const rest = new ResumedBody({ source, reader, bytes: concatenate(pieces), pending });
        return {
          refusal: new Response(rest.pipeThrough(newPipe(declaredLength(headers))), response),
          isWhole: false,
        };
      }
      pieces.push(result.value);
      length += result.value.length;
    }
  } catch {
    const refusal = new Response(null, response);
    for (const name of ["content-length", "content-encoding"]) refusal.headers.delete(name);
    return { refusal, isWhole: true };
  }
}

/** Undefined if `work` takes longer. */
function within<Result>(work: Promise<Result>, ms: number): Promise<Result | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), Math.max(0, ms));
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
