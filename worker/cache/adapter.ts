import type { CacheConfig } from "../config/cache.ts";
import { codingOf } from "../http/codings.ts";
import { asItCame, encoded, inEveryCoding, MAX_COMPRESSED_BYTES, mayCompress } from "./codings.ts";
import { IMAGE_FIELD, PAGE_FIELD } from "./heads.ts";
import type { Images } from "./images.ts";
import type { Adapter } from "./job.ts";
import type { PagePreparer } from "./page-preparer.ts";
import { isPage, preparePage } from "./pages.ts";
import { readUpTo } from "./streams.ts";

/** What the edge does to a response once, before it is stored: pages, images and compression. */
export function createAdapter(
  config: CacheConfig,
  preparer: PagePreparer | undefined,
  images: Images | undefined,
): Adapter {
  return {
    fieldsFor(lookup, response) {
      if (preparer && isPage(response)) return [PAGE_FIELD];
      return images?.appliesTo(lookup, response) ? [IMAGE_FIELD] : [];
    },

    adapt(lookup, answer, storable) {
      // Converting an image for a single response would cost more than it saves.
      if (storable && images?.appliesTo(lookup, answer.response)) return images.convert(lookup, answer);
      return preparer ? preparePage(preparer, lookup.exchange, answer) : answer;
    },

    async render({ plan }, { response: { headers }, alteration }, body) {
      const coding = codingOf(headers);
      if (!config.compress || !mayCompress(headers, plan.settings.respect_strong_etags))
        return asItCame(body, coding);
      if (!alteration?.compressible || body.length <= MAX_COMPRESSED_BYTES)
        return inEveryCoding(body, coding);
      // Rewriting undid the origin's coding, and gzip is the cheapest way to give a large page one again.
      const compressed = await readUpTo(encoded(body, "gzip"), body.length);
      return compressed ? asItCame(compressed, "gzip") : asItCame(body, coding);
    },
  };
}
