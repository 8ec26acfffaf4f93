// Reads lines by an nginx `log_format` or an Apache `LogFormat`.

import { UserError } from "../command.ts";
import { escapeRegExp } from "../regexp.ts";
import { unescaped } from "./entry.ts";
import { headerVariable, type Variables } from "./variables.ts";

/** Undefined for a line that does not fit. */
export type Template = (line: string) => Variables | undefined;

interface Slot {
  name: string;
  pattern?: string | undefined;
  /** For a date that ends in its year: the replacement that puts it in ISO order. */
  dateOrder?: string | undefined;
}
type Part = string | Slot;

const MAX_FORMAT_LENGTH = 8192;
/** Each may take any text, so each multiplies the ways in which a line can be tried. */
const MAX_FREE_SLOTS = 3;
const NGINX_VARIABLE = /\$(?:\{(\w+)\}|(\w+))/g;
const APACHE_DIRECTIVE = /%[<>!\d,]*(?:\{([^}]*)\})?[<>]?(\^..|[a-zA-Z%])/g;
const APACHE_NAMES: Record<string, string> = {
  a: "remote_addr",
  h: "remote_addr",
  H: "server_protocol",
  m: "request_method",
  q: "args",
  r: "request",
  s: "status",
  u: "remote_user",
  U: "uri",
  v: "server_name",
  V: "host",
};

const FREE = ".*?";
const IN_QUOTES = String.raw`[^"\\]*(?:\\.[^"\\]*)*`;
/** What a variable that stands outside quotes may hold, where that is not simply one word. */
const SHAPES: [name: RegExp, pattern: string][] = [
  [/^time_local$/, String.raw`\S+ [+-]\d{4}`],
  [/^time_iso8601$/, String.raw`\d[\d:.TZ+-]+`],
  [/^status$/, String.raw`\d{3}|-`],
  [/^request$/, String.raw`\S+ \S+ HTTP/[\d.]+|-`],
  [/^is_args$/, String.raw`\??`],
  [/forwarded_for$|^upstream_/, String.raw`[^\s,]*(?:(?:, ?| : )[^\s,]+)*`],
  [/^(?:remote_user|http_user_agent|http_cookie)$/, FREE],
];

/** Takes the format alone, or the whole directive as it stands in the server's config. Throws a UserError. */
export function compileTemplate(written: string): Template {
  if (written.length > MAX_FORMAT_LENGTH) throw new UserError("--format is longer than 8,192 characters.");
  const format = withoutDirective(written.trim()).replaceAll('\\"', '"').replaceAll("\\t", "\t");
  const isNginx = /\$\{?[a-z]/.test(format);
  const parts = isNginx
    ? split(format, NGINX_VARIABLE, ([, braced, bare]) => [{ name: braced ?? bare ?? "" }])
    : split(format, APACHE_DIRECTIVE, apacheParts);
  const slots = parts.filter((part) => typeof part !== "string");
  const has = (...wanted: string[]) => slots.some(({ name }) => wanted.includes(name));
  if (!has("request") && !(has("request_method") && has("request_uri", "uri"))) {
    const needed = isNginx ? "$request, or $request_method and $request_uri" : "%r, or %m and %U";
    throw new UserError(`--format records no request. It needs ${needed}.`);
  }

  const pieces = parts.map((part, at) =>
    typeof part === "string" ? literal(part) : `(${patternOf(part, parts[at + 1])})`,
  );
  if (pieces.filter((piece) => piece === `(${FREE})`).length > MAX_FREE_SLOTS)
    throw new UserError("--format has too many values that may hold spaces and stand outside quotes.");
  // Fields that were added at the end do no harm.
  const pattern = new RegExp(`^${pieces.join("")}${pieces.at(-1) === `(${FREE})` ? "$" : "(?:\\s|$)"}`, "s");
  return (line) => {
    const found = pattern.exec(line);
    if (!found) return undefined;
    const variables: Variables = {};
    for (const [at, { name, dateOrder }] of slots.entries()) {
      const text = unescaped(found[at + 1] ?? "");
      variables[name] ??= dateOrder ? text.replace(/^(\d\d)\W(\d\d)\W(\d{4})\D/, dateOrder) : text;
    }
    return variables;
  };
}

function withoutDirective(text: string): string {
  const apache = /^(?:LogFormat|CustomLog\s+\S+)\s+"(.*)"(?:\s+[\w=!-]+)*$/is.exec(text)?.[1];
  if (apache !== undefined) return apache;
  const strings = /^(?:log_format\s+\S+\s+(?:escape=\w+\s+)?(?=["'])|(?='.*';?$))(.*?);?$/s.exec(text)?.[1];
  if (strings === undefined) return text;
  return [...strings.matchAll(/'([^']*)'|"((?:[^"\\]|\\.)*)"/g)]
    .map(([, single, double]) => single ?? double)
    .join("");
}

function split(format: string, variable: RegExp, partsOf: (found: RegExpExecArray) => Part[]): Part[] {
  const parts: Part[] = [];
  let end = 0;
  for (const found of format.matchAll(variable)) {
    parts.push(format.slice(end, found.index), ...partsOf(found));
    end = found.index + found[0].length;
  }
  return [...parts, format.slice(end)].filter((part) => part !== "");
}

function apacheParts([, argument, letter = ""]: RegExpExecArray): Part[] {
  if (letter === "%") return ["%"];
  if (letter === "i") return [{ name: headerVariable(argument ?? "") }];
  if (letter !== "t") return [{ name: APACHE_NAMES[letter] ?? "" }];
  if (argument === undefined) return ["[", { name: "time_local" }, "]"];
  const clock = argument.replace(/^(?:begin|end):/, "");
  if (/^[mu]?sec$/.test(clock)) return [{ name: "msec" }];
  // Only a whole date and time counts. A fraction or a zone by itself is passed over.
  const isWhole = /%[FY]/.test(clock) && /%[TS]/.test(clock);
  const pattern = clock
    .split(" ")
    .map(() => String.raw`[\w:/.+-]+`)
    .join(" ");
  const leader = /^%([dm])\W%[dm]\W%Y/.exec(clock)?.[1];
  const dateOrder = leader && (leader === "d" ? "$3-$2-$1T" : "$3-$1-$2T");
  return [{ name: isWhole ? "time_iso8601" : "", pattern, dateOrder }];
}

const literal = (text: string) => escapeRegExp(text).replace(/(?:\\x20)+/g, " +");

function patternOf({ name, pattern }: Slot, next: Part | undefined): string {
  if (pattern) return pattern;
  const end = typeof next === "string" ? next.charAt(0) : undefined;
  if (end === '"') return IN_QUOTES;
  const [, shape] = SHAPES.find(([names]) => names.test(name)) ?? [];
  if (shape) return shape;
  // As in `$host$uri$is_args$args`.
  if (typeof next === "object") return /uri$/.test(name) ? String.raw`[^\s"?]*` : String.raw`[^\s"/?]*`;
  if (end === undefined || end === " ") return String.raw`\S*`;
  // An IPv6 address has colons of its own.
  return end === ":" && name.endsWith("addr") ? String.raw`\S*` : `[^${escapeRegExp(end)}]*`;
}
