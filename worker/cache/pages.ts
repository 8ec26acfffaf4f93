import { codingOf, isCoding } from "../http/codings.ts";
import { declaredLength } from "../http/length.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { readerOf } from "../util/reader.ts";
import { decoded, mayTransform } from "./codings.ts";
import type { PageEditor, PagePreparer } from "./page-preparer.ts";
import { contentTypeOf } from "./policy/content-types.ts";
import { markAltered } from "./present/outgoing.ts";
import type { Answer } from "./resolution.ts";
import { PIECE_BYTES } from "./streams.ts";
import { isEditable } from "./upstream.ts";

export const isPage = ({ headers }: Response) => contentTypeOf(headers).essence === "text/html";

/** Hands a page to the preparer, decoded. Anything that cannot be rewritten safely is left as it is. */
export function preparePage(preparer: PagePreparer, exchange: Exchange, answer: Answer): Answer {
  const { response } = answer;
  const { status, statusText, headers, body } = response;
  if (answer.failed || !isPage(response) || preparer.variant(exchange) === "") return answer;
  const coding = codingOf(headers);
  if (!isEditable(response) || !mayTransform(headers) || (coding !== "" && !isCoding(coding))) return answer;
  const length = declaredLength(headers);
  // An empty body may be labelled gzip, as on a redirect, yet cannot be decoded.
  if (body && length === 0) return answer;
  const editor = preparer.editorFor(exchange, headers);
  if (!editor) return answer;
  if (!body) {
    // The answer to a HEAD must not give the length of a page that a GET would change.
    if (status === 200) markAltered(headers);
    return answer;
  }

  const plainLength = coding === "" ? length : undefined;
  const stream = edited(isCoding(coding) ? decoded(body, coding) : body, plainLength, editor);
  const compressible = (coding !== "" || length !== undefined) && headers.get("x-accel-buffering") !== "no";
  headers.delete("content-encoding");
  headers.delete("content-length");
  return {
    ...answer,
    response: new Response(stream, { status, statusText, headers }),
    alteration: { headers: [], compressible, plainLength },
  };
}

function edited(
  body: ReadableStream<Uint8Array>,
  length: number | undefined,
  editor: PageEditor,
): ReadableStream<Uint8Array> {
  const source = readerOf(body, Math.min(length ?? PIECE_BYTES, PIECE_BYTES));
  return new ReadableStream({
    async pull(controller) {
      for (let chunk = await source.read(); chunk; chunk = await source.read()) {
        const ready = editor.write(chunk);
        if (ready.length > 0) return controller.enqueue(ready);
      }
      const last = editor.end();
      if (last.length > 0) controller.enqueue(last);
      controller.close();
    },
    cancel: source.cancel,
  });
}
