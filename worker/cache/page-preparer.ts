import type { Exchange } from "../pipeline/exchange.ts";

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
