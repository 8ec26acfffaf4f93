// Lets a hook read bodies as any Worker would, and costs no copying or recoding where it leaves them alone.

import { codingOf, isCoding, STREAM_FORMATS } from "../http/codings.ts";
import { contentTypeOf } from "../http/content-types.ts";
import { ResumedBody } from "../http/resumed-body.ts";
import { concatenate } from "../util/bytes.ts";
import type { Eventual } from "../util/eventual.ts";
import { discard } from "../util/streams.ts";
import type { Exchange } from "./exchange.ts";

/** What a hook reads is held until the origin has it. */
const MAX_READ_BYTES = 8 * 2 ** 20;

type Body = ReadableStream<Uint8Array>;
type Reader = ReadableStreamDefaultReader<Uint8Array>;

/** A stream that opens its source on the first read. */
function onDemand(open: () => Reader, onPiece?: (piece: Uint8Array) => void): Body {
  let reader: Reader | undefined;
  const source: UnderlyingSource<Uint8Array> = {
    async pull(controller) {
      reader ??= open();
      const { done, value } = await reader.read();
      if (done) return controller.close();
      onPiece?.(value);
      controller.enqueue(value);
    },
  };
  return new ReadableStream<Uint8Array>(source, { highWaterMark: 0 });
}

/** The body for `onRequest`. `takeBack` puts what the hook has read in front of the rest, for the origin. */
export function lendRequestBody(exchange: Exchange): { init: RequestInit; takeBack(): void } {
  const { body, facts } = exchange;
  if (facts.method === "GET" || facts.method === "HEAD") return { init: {}, takeBack() {} };
  if (!(body instanceof ReadableStream)) return { init: { body }, takeBack() {} };

  const pieces: Uint8Array[] = [];
  let length = 0;
  let reader: Reader | undefined;
  let isTakenBack = false;
  const lent = onDemand(
    () => {
      if (isTakenBack) throw new TypeError("the body can be read only until the hook returns");
      reader = body.getReader();
      return reader;
    },
    (piece) => {
      length += piece.length;
      pieces.push(piece.slice());
      if (length > MAX_READ_BYTES) throw new RangeError("a hook may read at most 8 MB of a request's body");
    },
  );
  return {
    // Node, where `merlon trace` runs hooks, asks for `duplex`.
    init: { body: lent, duplex: "half" } as RequestInit,
    takeBack() {
      isTakenBack = true;
      if (reader) exchange.body = new ResumedBody({ source: body, reader, bytes: concatenate(pieces) });
    },
  };
}

/** What described the old bytes, and would be untrue of new ones. */
const OF_THE_BYTES = ["content-length", "etag", "last-modified", "accept-ranges"];

/** The response for `onResponse`, with a plain body. `takeBack` makes what the hook gave ready to send. */
export function lendResponse(
  { report, answeredBy }: Exchange,
  original: Response,
): { response: Response; takeBack(answer: Response): Response } {
  const { body, status } = original;
  const before = OF_THE_BYTES.map((name) => original.headers.get(name));
  const coding = codingOf(original.headers);

  function withNewBody(answer: Response): Response {
    if (answer.status > 599) return answer;
    if (answer.status === 206 && status === 206)
      throw new TypeError("it replaced the body of a 206, which holds only a part of the file");
    report.bytes = undefined;
    for (const [at, name] of OF_THE_BYTES.entries())
      if (answer.headers.get(name) === before[at]) answer.headers.delete(name);
    return answer;
  }

  // What onRequest made or fetched is plain already, and the runtime codes it as its header says.
  const isCoded = isCoding(coding) && answeredBy?.name !== "onRequest";
  if (!body || !isCoded || status === 206 || status > 599) {
    return {
      response: original,
      takeBack: (answer) => (answer.body === original.body ? answer : withNewBody(answer)),
    };
  }

  // The cache and the proxy carry a compressed body as it came, and reading it would give those bytes.
  const plain = onDemand(() => body.pipeThrough(new DecompressionStream(STREAM_FORMATS[coding])).getReader());
  const response = new Response(plain, {
    status,
    statusText: original.statusText,
    headers: original.headers,
  });
  response.headers.delete("content-encoding");
  return {
    response,
    takeBack(answer) {
      if (answer.body !== plain) withNewBody(answer);
      if (!answer.body || answer.status > 599 || answer.headers.has("content-encoding")) return answer;
      const { status, statusText, headers } = answer;
      headers.set("content-encoding", coding);
      // Without `manual`, the runtime compresses the body as the header says.
      return answer.body === plain
        ? new Response(body, { status, statusText, headers, encodeBody: "manual" })
        : new Response(answer.body, { status, statusText, headers });
    },
  };
}

/** A range of a text would slip past a hook that edits it, so such a request gets all of the text. */
export function withWholeTexts(site: (exchange: Exchange) => Eventual<Response>): typeof site {
  async function ranged(exchange: Exchange): Promise<Response> {
    const response = await site(exchange);
    const { essence, isCompressible } = contentTypeOf(response.headers);
    if (response.status !== 206 || !(isCompressible || essence === "multipart/byteranges")) return response;
    discard(response.body);
    exchange.facts = { ...exchange.facts, headers: exchange.facts.headers.without("range", "if-range") };
    return site(exchange);
  }
  return (exchange) =>
    exchange.facts.method === "GET" && exchange.facts.headers.has("range")
      ? ranged(exchange)
      : site(exchange);
}
