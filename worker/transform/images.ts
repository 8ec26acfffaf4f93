import type { Lookup } from "../cache/key.ts";
import type { Answer } from "../cache/resolution.ts";
import type { CacheConfig } from "../config/cache.ts";
import { codingOf } from "../http/codings.ts";
import { contentTypeOf } from "../http/content-types.ts";
import { declaredLength } from "../http/length.ts";
import { weighted } from "../http/negotiation.ts";
import { errorPage } from "../http/pages.ts";
import { addVary, mayTransform } from "../http/representation.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { degraded } from "../util/log.ts";
import { discard, readUpTo, streamOf } from "../util/streams.ts";

type Settings = CacheConfig["images"];
type Format = ImageOutputOptions["format"];

/** An image is held whole while it is converted. */
const MAX_IMAGE_BYTES = 8 * 2 ** 20;
const CONVERTIBLE = new Set(["image/jpeg", "image/png"]);
const IMAGE_PATH = /\.(?:jpe?g|png)$/i;
const WIDTH_PARAMETER = /^width=(\d{1,5})$/;

/** Converts and resizes stored images with the Images binding. Without the binding it does nothing. */
export class Images {
  readonly #formats: Settings["formats"];
  readonly #widths: number[];

  constructor({ formats, widths }: Settings) {
    this.#formats = formats;
    this.#widths = widths.toSorted((a, b) => a - b);
  }

  /** Takes `?width=` off an image's URL, and rounds it up to a listed width so that the copies are few. */
  takeWidth(exchange: Exchange): { exchange: Exchange; width: number } | undefined {
    if (exchange.query === "" || !exchange.env.IMAGES || !IMAGE_PATH.test(exchange.facts.path))
      return undefined;
    const parameters = exchange.query.split("&");
    const asked = parameters.map((parameter) => WIDTH_PARAMETER.exec(parameter)?.[1]).find(Boolean);
    const width = this.#widths.find((each) => each >= Number(asked)) ?? this.#widths.at(-1);
    if (asked === undefined || width === undefined) return undefined;
    const query = parameters.filter((parameter) => !WIDTH_PARAMETER.test(parameter)).join("&");
    return { exchange: { ...exchange, query }, width };
  }

  /** Names the copy that suits this request. */
  variant(lookup: Lookup): string {
    return `${this.#formatFor(lookup) ?? ""} ${lookup.width ?? ""}`;
  }

  appliesTo({ exchange }: Lookup, { status, headers }: Response): boolean {
    return (
      exchange.env.IMAGES !== undefined &&
      status === 200 &&
      CONVERTIBLE.has(contentTypeOf(headers).essence) &&
      codingOf(headers) === "" &&
      (declaredLength(headers) ?? 0) <= MAX_IMAGE_BYTES &&
      mayTransform(headers)
    );
  }

  /** A conversion that fails, or only makes the file larger, gives the original. */
  async convert(lookup: Lookup, answer: Answer): Promise<Answer> {
    const { headers, body } = answer.response;
    const { width, exchange } = lookup;
    const wanted = this.#formatFor(lookup);
    if (this.#formats.length > 0) addVary(headers, "Accept");
    if (!body || (wanted === undefined && width === undefined)) return answer;

    const [forReading, forPassing] = body.tee();
    const [read] = await Promise.allSettled([readUpTo(forReading, MAX_IMAGE_BYTES)]);
    if (read.status === "rejected") {
      return {
        ...answer,
        failed: true,
        response: errorPage(exchange.facts, 502, "The image was cut short."),
      };
    }
    const original = read.value;
    const format = wanted ?? (contentTypeOf(headers).essence as Format);
    const converted =
      original && (await transform(exchange.env.IMAGES as ImagesBinding, original, format, width));
    if (!original || !converted || converted.length >= original.length) {
      return { ...answer, response: new Response(forPassing, answer.response) };
    }
    discard(forPassing);
    const response = new Response(converted, answer.response);
    response.headers.set("content-type", format);
    response.headers.set("content-length", String(converted.length));
    return { ...answer, response, alteration: { headers: ["content-type", "vary"], compressible: false } };
  }

  #formatFor({ exchange }: Lookup): Format | undefined {
    const offers = weighted(exchange.facts.headers.get("accept"));
    const accepts = (format: string) => offers.some(({ token, weight }) => token === format && weight > 0);
    return this.#formats.map((format) => `image/${format}` as const).find(accepts);
  }
}

async function transform(
  images: ImagesBinding,
  bytes: Uint8Array,
  format: Format,
  width: number | undefined,
) {
  try {
    const input = images.input(streamOf(bytes));
    const sized = width === undefined ? input : input.transform({ width, fit: "scale-down" });
    return await readUpTo((await sized.output({ format })).image(), MAX_IMAGE_BYTES);
  } catch (error) {
    degraded("images", error);
    return undefined;
  }
}
