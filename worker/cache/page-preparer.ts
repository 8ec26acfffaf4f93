import type { Exchange } from "../http/exchange.ts";

/** Changes HTML pages on their way from the origin, before they are stored, so that a hit pays nothing. */
export interface PagePreparer {
  /** Names what `rewrite` would do for this request; each name has its own copy. "" leaves pages alone. */
  variant(exchange: Exchange): string;
  /** Gets a decoded `text/html` response. It must stream, and may change the headers. */
  rewrite(exchange: Exchange, response: Response): Response;
}
