import { memoised } from "../util/memo.ts";

export interface ContentType {
  /** Such as `text/html`, in lower case; empty if there is none. */
  essence: string;
  /** Images, styles, scripts and fonts. */
  isAsset: boolean;
  /** What applications write for one person: HTML, JSON, XML, or no type at all. */
  isDocument: boolean;
  isCompressible: boolean;
}

const ASSET =
  /^(?:image\/|font\/|text\/css$|(?:text|application)\/(?:x-)?(?:java|ecma)script$|application\/(?:wasm$|(?:x-)?font-|vnd\.ms-fontobject$))/;
const DOCUMENT = /^$|html|json|xml$|^text\/x-component$/;
const COMPRESSIBLE =
  /^text\/(?!event-stream)|[/+](?:json|xml)$|(?:java|ecma)script$|^application\/wasm$|^font\/(?:ttf|otf)$|icon$/;

const parse = memoised((text): ContentType => {
  const essence = (text.split(/[;,]/, 1)[0] ?? "").trim().toLowerCase();
  const isAsset = ASSET.test(essence);
  return {
    essence,
    isAsset,
    isDocument: !isAsset && DOCUMENT.test(essence),
    isCompressible: COMPRESSIBLE.test(essence),
  };
});

export const contentTypeOf = (headers: Headers) => parse(headers.get("content-type") ?? "");

const ASSET_EXTENSION = /\.(?:css|m?js|wasm|png|jpe?g|gif|webp|avif|svg|ico|bmp|tiff?|woff2?|ttf|otf|eot)$/i;
const DOWNLOAD_EXTENSION = /\.(?:pdf|zip|gz|tar|mp[34]|webm|ogg|txt|csv|docx?|xlsx?|exe|dmg|apk|bin|iso)$/i;

export const hasAssetExtension = (path: string) => ASSET_EXTENSION.test(path);

/** Web cache deception: `/account/x.css` looks like a file, but the origin answers with the account page. */
export function contradictsExtension(type: ContentType, path: string): boolean {
  if (hasAssetExtension(path)) return !type.isAsset && type.essence !== "application/octet-stream";
  return type.isDocument && DOWNLOAD_EXTENSION.test(path) && !type.essence.includes("officedocument");
}
