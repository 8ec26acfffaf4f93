import type { Answer } from "../cache/resolution.ts";
import { codingOf, decoded, isCoding } from "../http/codings.ts";
import { contentTypeOf } from "../http/content-types.ts";
import { declaredLength } from "../http/length.ts";
import { isEditable, markAltered, mayTransform } from "../http/representation.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import type { Report } from "../pipeline/report.ts";
import { concatenate } from "../util/bytes.ts";
import type { Eventual } from "../util/eventual.ts";
import { readerOf } from "../util/reader.ts";
import { type Bytes, PIECE_BYTES } from "../util/streams.ts";

/** Changes HTML pages on their way from the origin, before they are stored, so that a hit pays nothing. */
export interface PagePreparer {
  /** Names what its editor would do for this request; each name has its own copy. "" leaves pages alone. */
  variant(exchange: Exchange): string;
  /** For one `text/html` response with these headers. Undefined leaves it alone. */
  editorFor(exchange: Exchange, headers: Headers): PageEditor | undefined;
}

/** Takes a decoded page piece by piece, and gives the bytes that are ready. The chunk's buffer is used again. */
export interface PageEditor {
  write(chunk: Uint8Array): Uint8Array;
  end(): Uint8Array;
}

export const isPage = ({ headers }: Response) => contentTypeOf(headers).essence === "text/html";

/**
 * Hands a page to the preparer, decoded. Anything that cannot be rewritten safely is left as it is.
 * If a page states a length of at most `wholeBytes`, it waits for the first piece, which is nearly always all of it.
 */
export function preparePage(
  preparer: PagePreparer,
  exchange: Exchange,
  answer: Answer,
  wholeBytes = 0,
): Eventual<Answer> {
  const { response } = answer;
  const { status, headers, body } = response;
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
  const compressible = (coding !== "" || length !== undefined) && headers.get("x-accel-buffering") !== "no";
  headers.delete("content-encoding");
  headers.delete("content-length");
  const withBody = (content: Bytes): Answer => ({
    ...answer,
    response: new Response(content, { status, statusText: response.statusText, headers }),
    alteration: { headers: [], compressible, plainLength },
  });
  const { report } = exchange;
  const source = readerOf(
    isCoding(coding) ? decoded(body, coding) : body,
    Math.min(plainLength ?? PIECE_BYTES, PIECE_BYTES),
  );
  if (plainLength === undefined || plainLength > wholeBytes) return withBody(edited(source, editor, report));
  const first = source.read();
  const streamed = () => withBody(edited(source, editor, report, first));
  return first.then((page) => {
    if (page?.length !== plainLength) return streamed();
    const [start, end] = [editor.write(page), editor.end()];
    report.bytes = start.length + end.length;
    return withBody(end.length > 0 ? concatenate([start, end]) : start);
  }, streamed);
}

/** `first` is a read of `source` that has been begun already. */
function edited(
  source: ReturnType<typeof readerOf>,
  editor: PageEditor,
  report: Report,
  first?: Promise<Uint8Array | undefined>,
): ReadableStream<Uint8Array> {
  let begun = first;
  let sent = 0;
  report.counting = true;
  return new ReadableStream({
    async pull(controller) {
      for (let chunk = await (begun ?? source.read()); chunk; chunk = await source.read()) {
        begun = undefined;
        const ready = editor.write(chunk);
        sent += ready.length;
        if (ready.length > 0) return controller.enqueue(ready);
      }
      const last = editor.end();
      report.bytes ??= sent + last.length;
      if (last.length > 0) controller.enqueue(last);
      controller.close();
    },
    cancel: source.cancel,
  });
}
