// What the edge does to a response's bytes: HTML injection, images and compression.

import type { Renditions } from "../cache/entry.ts";
import type { Lookup } from "../cache/key.ts";
import type { Answer } from "../cache/resolution.ts";
import type { OwnField } from "../cache/variance.ts";
import type { CacheConfig } from "../config/cache.ts";
import type { CachePlan, Exchange } from "../pipeline/exchange.ts";
import type { Eventual } from "../util/eventual.ts";
import { compressInPassing, renditionsOf } from "./compression.ts";
import { Images } from "./images.ts";
import { isPage, type PagePreparer, preparePage } from "./pages.ts";

/** A page this small nearly always comes in one piece, and a stream for it would cost far more than the edit. */
const MAX_WHOLE_BYTES = 14 * 1024;

export interface Transform {
  /** Takes `?width=` off an image's URL, since the origin knows nothing of it. */
  takeWidth(exchange: Exchange): { exchange: Exchange; width: number } | undefined;
  /** Fields of Merlon's own that choose among the copies of this response. */
  fieldsFor(lookup: Lookup, response: Response): OwnField[];
  /** A request's value for such a field; undefined for any other name. */
  field(lookup: Lookup, name: string): string | undefined;
  /** For a response that goes to one client. */
  forOne(exchange: Exchange, answer: Answer): Eventual<Answer>;
  /** For a response that will be stored, so that a hit pays nothing. */
  forAll(lookup: Lookup, answer: Answer): Eventual<Answer>;
  /** The codings in which to store a body. Undefined keeps it as it came. */
  renditions(lookup: Lookup, answer: Answer, body: Uint8Array): Promise<Renditions> | undefined;
  /** A plain body compressed for this client, with the headers changed to match. Undefined leaves it alone. */
  compress(
    exchange: Exchange,
    plan: CachePlan,
    answer: Answer,
    shared: boolean,
  ): ReadableStream<Uint8Array> | undefined;
}

export function createTransform(config: CacheConfig, pages?: PagePreparer): Transform {
  const { formats, widths } = config.images;
  const images = formats.length + widths.length > 0 ? new Images(config.images) : undefined;
  return {
    takeWidth: (exchange) => images?.takeWidth(exchange),
    fieldsFor(lookup, response) {
      if (pages && isPage(response)) return [":page"];
      return images?.appliesTo(lookup, response) ? [":image"] : [];
    },
    field(lookup, name) {
      if (name === ":page") return pages?.variant(lookup.exchange) ?? "";
      return name === ":image" ? (images?.variant(lookup) ?? "") : undefined;
    },
    forOne: (exchange, answer) => (pages ? preparePage(pages, exchange, answer, MAX_WHOLE_BYTES) : answer),
    // Converting an image for a single response would cost more than it saves.
    forAll(lookup, answer) {
      if (images?.appliesTo(lookup, answer.response)) return images.convert(lookup, answer);
      return pages ? preparePage(pages, lookup.exchange, answer) : answer;
    },
    renditions: (lookup, answer, body) => (config.compress ? renditionsOf(lookup, answer, body) : undefined),
    compress: config.compress ? compressInPassing : () => undefined,
  };
}
