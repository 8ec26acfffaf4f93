// Turns paths and field names into patterns, with a wildcard for each id.
//
// An exception is matched against the normalised path alone, and an origin may read that path otherwise. So no wildcard
// matches a dot, a `;` or an escape: it stands for part of one segment however the path is decoded, and never names a
// script that would take the rest as PATH_INFO.
import { templatePath } from "../analytics/views/anonymise.ts";

/** A path with wildcards in braces. A normalised path holds no brace of its own. */
export type Template = string;

const UUID = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}";
/** An id stands between punctuation. The digits of an escape are none. */
const ID = new RegExp(
  `(?<![a-zA-Z\\d%])(?:(${UUID})|(\\d+)|((?=[a-f]*\\d)[\\da-f]{7,64}))(?![a-zA-Z\\d])`,
  "g",
);
const TOKEN = /^[\w-]{16,64}$/;
/** A name, and the extension of a file that no server runs. */
const NAME = /^(?:[\w-]|\{[^}]+\})+(\.(?:ipynb|md|txt|json|xml|html|ya?ml|css|js|svg|csv))?$/;
/** Fewer siblings than this may be an app's routes, and one more of those could be its admin page. */
export const MANY_NAMES = 8;
const MAX_SEGMENTS = 16;

function withWildcards(segment: string): string {
  const replaced = segment.replace(ID, (id, uuid, number) =>
    uuid ? "{uuid}" : number ? "{number}" : `{hex:${id.length}}`,
  );
  const isToken = TOKEN.test(segment) && !/\{(?:uuid|hex)|^\{number\}$/.test(replaced);
  return isToken && templatePath(segment) === ":id" ? `{token:${segment.length}}` : replaced;
}

/** The template of each path. Where many differ only in one name, or in two such as owner/repository, so do they. */
export function templatesOf(paths: Iterable<string>): Map<string, Template> {
  const ofPath = new Map([...paths].map((path) => [path, path.split("/").map(withWildcards).join("/")]));
  const wider = new Map<Template, Template>();
  const pairs = [...new Set(ofPath.values())].flatMap((template) =>
    widenings(template).map((wide) => ({ template, wide })),
  );
  const families = [...Map.groupBy(pairs, ({ wide }) => wide)].sort(
    ([a, ofA], [b, ofB]) => ofB.length - ofA.length || namesIn(a) - namesIn(b),
  );
  for (const [wide, members] of families) {
    const free = members.filter(({ template }) => !wider.has(template));
    if (free.length < MANY_NAMES) continue;
    // A second wildcard needs more than a stray request or two to differ there.
    const places = wide.split("/").flatMap((segment, at) => (segment.startsWith("{name}") ? at : []));
    const varies = (at: number) => new Set(free.map(({ template }) => template.split("/")[at])).size >= 3;
    if (places.every(varies)) for (const { template } of free) wider.set(template, wide);
  }
  return new Map([...ofPath].map(([path, template]) => [path, wider.get(template) ?? template]));
}

const namesIn = (template: Template) => template.split("{name}").length;

function widenings(template: Template): Template[] {
  const segments = template.split("/");
  if (segments.length > MAX_SEGMENTS) return [];
  const names = segments.map((segment) => {
    const [whole, extension = ""] = NAME.exec(segment) ?? [];
    return whole && `{name}${extension}`;
  });
  return segments
    .flatMap((_, at) => [1, 2].map((length) => ({ at, run: names.slice(at, at + length) })))
    .filter(({ at, run }, index) => run.every(Boolean) && (index % 2 === 0 || at + 1 < segments.length))
    .map(({ at, run }) => segments.toSpliced(at, run.length, ...(run as string[])).join("/"))
    .filter((wide) => /\/[a-z][^{/]*(?:\/|$)/i.test(wide));
}

const WILDCARDS: Record<string, string> = {
  number: "[0-9]+",
  uuid: UUID,
  hex: "[0-9a-f]",
  token: "[A-Za-z0-9_-]",
  name: "[A-Za-z0-9_-]+",
};

/** Without anchors. It means the same in the Rules language and in JavaScript. */
export function regexOf(template: Template): string {
  return template.replace(/\{(\w+)(?::(\d+))?\}|[.$()*+[\]]/g, (found, kind, length) =>
    kind ? `${WILDCARDS[kind]}${length ? `{${length}}` : ""}` : `\\${found}`,
  );
}

/** Fields that differ only in an index or an id, such as `form.items[3][body]`, share a pattern. */
export function fieldPatternsOf(fields: Iterable<string>): Map<string, string> {
  const patterns = new Map<string, string>();
  for (const [pattern, alike] of Map.groupBy(new Set(fields), (field) => field.replace(ID, "*"))) {
    const keepsAName = /\..*[a-z]/i.test(pattern.replace(/%../g, ""));
    for (const field of alike) patterns.set(field, alike.length > 1 && keepsAName ? pattern : field);
  }
  return patterns;
}

/** As the scorer matches: `*` is any run of characters, and `form.*` also covers `form`. */
export function fieldMatches(pattern: string, field: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return field === pattern;
  if (!field.startsWith(first)) return pattern === `${field}.*` && !field.includes(".");
  let at = first.length;
  for (const part of rest) {
    const found = field.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return field.slice(at).endsWith(last);
}
