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
/** A body of this size waits a moment behind its headers, in case the server refuses it unread. */
const LARGE_BYTES = 256 * 1024;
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
  const isLarge = length === undefined ? body instanceof ResumedBody : length >= LARGE_BYTES;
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
  const isEarlyRefusal = response !== TIMED_OUT && isRefusal(response) && (state as string) !== "sent";
  if (!isEarlyRefusal || isBehindProxy || !response.body) return response;

  state = "refused";
  const { content, isWhole } = await readRefusal(response.body, declaredLength(response.headers));
  if (isWhole) {
    // That frees the client's body, which must be drained for the client to see the answer.
    controller?.abort();
    await within(sent, REFUSAL_MS);
  } else if (isRefusedUnread) {
    // The server may be waiting for the body before it ends its answer.
    void sendBody();
  }
  const refusal = new Response(content, response);
  if (content === null)
    for (const name of ["content-length", "content-encoding"]) refusal.headers.delete(name);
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

/** The status is what matters, so a text that is lost with its connection is left out. */
async function readRefusal(
  source: Body,
  declared: number | undefined,
): Promise<{ content: BodyInit | null; isWhole: boolean }> {
  const reader = source.getReader();
  const pieces: Uint8Array[] = [];
  const deadline = Date.now() + REFUSAL_MS;
  try {
    for (let length = 0; ; ) {
      const pending = reader.read();
      const result = length > MAX_REFUSAL_BYTES ? undefined : await within(pending, deadline - Date.now());
      if (result?.done) return { content: concatenate(pieces), isWhole: true };
      if (!result) {
        const rest = new ResumedBody({ source, reader, bytes: concatenate(pieces), pending });
        return { content: rest.pipeThrough(newPipe(declared)), isWhole: false };
      }
      pieces.push(result.value);
      length += result.value.length;
    }
  } catch {
    return { content: null, isWhole: true };
  }
}

/** Undefined if `work` takes longer. */
function within<Result>(work: Promise<Result>, ms: number): Promise<Result | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), Math.max(0, ms));
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
