// The body of POST /_merlon/api/purge.
import * as v from "valibot";
import { parseAuthority } from "../http/url.ts";
import { listOf, text } from "./values.ts";

const MAX_PURGE_VALUES = 1000;
const MAX_TAG_LENGTH = 1024;
const MAX_URL_LENGTH = 16 * 1024;

const SCHEME = /^https?:\/\//i;

/** `host/path?query` as entries name it. Scheme and port are left out, so a purge covers all of them. */
export function placeOf(url: string): { host: string; path: string; query: string } | undefined {
  const [, authority = "", path = "", query = ""] =
    /^([^/?#]*)([^?#]*)(?:\?([^#]*))?/.exec(url.replace(SCHEME, "")) ?? [];
  const ascii =
    URL.canParse(`http://${authority}`) && !authority.includes("@")
      ? new URL(`http://${authority}`).host
      : "";
  const host = parseAuthority(ascii, "http")?.host;
  return host === undefined ? undefined : { host, path, query };
}

const single = v.check(
  (value: string) => !/[\t\r\n].| https?:\/\/|^[^?]*,\s*https?:\/\//i.test(value.trim()),
  "holds more than one address. Give each by itself",
);
const plain = (example: string) =>
  v.check(
    (value: string) => !value.includes("*"),
    `has a *, but wildcards match nothing. Write it as plain text, such as "${example}"`,
  );

const url = v.pipe(
  text(MAX_URL_LENGTH),
  v.trim(),
  single,
  v.check(
    (value) => SCHEME.test(value) && placeOf(value) !== undefined,
    'must be a whole URL, such as "https://example.com/app.css"',
  ),
);
const prefix = v.pipe(
  text(MAX_URL_LENGTH),
  v.trim(),
  single,
  plain("example.com/images/"),
  v.check((value) => placeOf(value) !== undefined, 'must start with a host, such as "example.com/images/"'),
);
const host = v.pipe(
  text(300),
  v.trim(),
  plain("example.com"),
  v.check(
    (value) => placeOf(value)?.path.replace(/^\/$/, "") === "",
    'must be a host, such as "example.com"',
  ),
);
const tag = v.pipe(text(MAX_TAG_LENGTH), v.trim(), v.regex(/^[^,]+$/, "must be one tag, with no comma"));

/** Cloudflare's body, and `soft`. A file's `headers` would pick one variant; Merlon purges them all. */
export const purgeRequestSchema = v.pipe(
  v.strictObject({
    files: v.optional(
      listOf(v.union([url, v.strictObject({ url, headers: v.optional(v.unknown()) })]), MAX_PURGE_VALUES),
    ),
    tags: v.optional(listOf(tag, MAX_PURGE_VALUES)),
    prefixes: v.optional(listOf(prefix, MAX_PURGE_VALUES)),
    hosts: v.optional(listOf(host, MAX_PURGE_VALUES)),
    purge_everything: v.optional(v.boolean()),
    soft: v.optional(v.boolean()),
  }),
  v.check(
    ({ files, tags, prefixes, hosts, purge_everything: everything }) =>
      everything === true || [files, tags, prefixes, hosts].some((list) => list?.length),
    "name something to purge: files, tags, prefixes, hosts or purge_everything",
  ),
);

export type PurgeRequest = v.InferOutput<typeof purgeRequestSchema>;

const KIND_NAMES: Record<string, string> = { files: "URL", prefixes: "prefix", hosts: "host", tags: "tag" };

/** How a message names one of a request's targets, such as "The prefix `img/`". */
export function nameOfTarget(list: unknown, value: unknown): string | undefined {
  const kind = KIND_NAMES[String(list)];
  return kind && typeof value === "string" ? `The ${kind} \`${value.slice(0, 200)}\`` : undefined;
}

/** A sentence for each target that is valid, but probably matches nothing. `site` is the host that was asked. */
export function doubtsAbout(
  { files = [], prefixes = [], hosts = [], tags = [] }: PurgeRequest,
  site: string,
): string[] {
  const urls = files.map((file) => (typeof file === "string" ? file : file.url));
  return Object.entries({ files: urls, prefixes, hosts, tags }).flatMap(([list, values]) =>
    values.flatMap((value) => {
      const doubt = doubtAbout(list, value, site);
      return doubt ? [`${nameOfTarget(list, value)} ${doubt}.`] : [];
    }),
  );
}

function doubtAbout(list: string, value: string, site: string): string | undefined {
  const host = list === "tags" ? site : (placeOf(value)?.host ?? site);
  if (!/[.:]/.test(host) && host !== site && host !== "localhost")
    return `names the host \`${host}\`, which is probably not yours. Start it with your site's host`;
  if (value.includes("*")) return "has a *, which is no wildcard and matches only itself";
  return value.includes(" ") ? "has a space, and was taken as one value" : undefined;
}
