// The log formats by name, and how a line's format is recognised when none is named.
import { suggest } from "../../worker/config/suggest.ts";
import { UserError } from "../command.ts";
import { asObject, isObject, type JsonObject } from "../loose-json.ts";
import { type AccessLogMemory, readAccessLine } from "./access-log.ts";
import { type Read, type Unreadable, unescaped } from "./entry.ts";
import { readHarEntry } from "./har.ts";
import { readCaddyRecord, readNginxRecord, readTraefikRecord, scalar } from "./json-logs.ts";
import { readLogpushRecord } from "./logpush.ts";
import { compileTemplate, type Template } from "./template.ts";
import { requestFrom, type Variables } from "./variables.ts";
import { columnsNamedBy, readW3cLine, type W3cColumns, w3cVariables } from "./w3c.ts";

/** What one file's earlier lines have shown. */
export interface LogFile extends AccessLogMemory {
  /** Supplies the scheme and host where a line has none. */
  site: string;
  columns?: W3cColumns;
}

/** A format reads lines of text, or JSON objects. Undefined means that the line is not in it. */
export interface Format {
  line?(text: string, file: LogFile): Read | undefined;
  record?(record: JsonObject, site: string): Read;
  /** Whether an object is in it, for when no format is named. */
  claims?(record: JsonObject): boolean;
}

const from = (variables: Variables | undefined, { site }: LogFile) =>
  variables && requestFrom(variables, site);
const byTemplates = (...templates: Template[]): Format => ({
  line: (text, file) =>
    from(
      templates
        .values()
        .map((template) => template(text))
        .find(Boolean),
      file,
    ),
});
/** `start` spares most lines of other formats a longer look. */
function templated(start: RegExp, ...formats: string[]): Format {
  const { line } = byTemplates(...formats.map(compileTemplate));
  return { line: (text, file) => (start.test(text) ? line?.(text, file) : undefined) };
}

const BALANCER =
  '$time_iso8601 $elb $remote_addr:$remote_port $target $a $b $c $status $d $e $f "$request" "$http_user_agent" $ssl_cipher $ssl_protocol';
const PROXY_MANAGER =
  '$status - $request_method $scheme $host "$request_uri" [Client $remote_addr] [Length $length] [Gzip $ratio]';
const AGENT_THEN_REFERER = '"$http_user_agent" "$http_referer"';
const CADDY_CONSOLE = /^(\d{4})\/(\d\d)\/(\d\d) (\S+)\t\S+\t(\S+)\t[^\t]*\t(\{.*)$/s;

const combined: Format = { line: (text, file) => readAccessLine(text, file.site, file) };

/** In the order that they are tried. The last of each sort takes whatever is left, and says what is wrong with it. */
const FORMATS: Record<string, Format> = {
  logpush: {
    claims: (record) => Object.keys(record).some((key) => /^(?:ClientRequest|ClientIP$|EdgeStart)/.test(key)),
    record: readLogpushRecord,
  },
  caddy: {
    claims: (record) => "ts" in record && ("logger" in record || "proto" in asObject(record.request)),
    record: readCaddyRecord,
    line(text, { site }) {
      const [, year, month, day, clock, logger, json] = CADDY_CONSOLE.exec(text) ?? [];
      const record = json && parsed(json);
      return record
        ? readCaddyRecord({ ...record, logger, ts: `${year}-${month}-${day}T${clock}` }, site)
        : undefined;
    },
  },
  traefik: {
    claims: (record) => "RequestMethod" in record && "RequestPath" in record,
    record: readTraefikRecord,
  },
  har: { claims: (record) => "startedDateTime" in record, record: readHarEntry },
  alb: templated(/^(?:\w{2,5} )?\d{4}-\d\d-\d\dT/, `$type ${BALANCER}`, BALANCER),
  cloudfront: {
    claims: (record) => "cs-method" in record,
    record(record, site) {
      const texts = Object.entries(record).map(([field, value]) => [field, scalar(value)]);
      return requestFrom(w3cVariables(Object.fromEntries(texts)), site);
    },
    line: (text, file) =>
      file.columns || text[4] === "-" ? from(readW3cLine(text, file.columns), file) : undefined,
  },
  "nginx-proxy-manager": templated(
    /^\[/,
    `[$time_local] $upstream_cache_status $upstream_status ${PROXY_MANAGER} [Sent-to $server] ${AGENT_THEN_REFERER}`,
    `[$time_local] ${PROXY_MANAGER} ${AGENT_THEN_REFERER}`,
  ),
  "nginx-json": { claims: () => true, record: readNginxRecord },
  combined,
};
const OTHER_NAMES: Record<string, string> = {
  common: "combined",
  nginx: "combined",
  apache: "combined",
  beanstalk: "combined",
  elb: "alb",
  w3c: "cloudfront",
  iis: "cloudfront",
  npm: "nginx-proxy-manager",
  cloudflare: "logpush",
};

export const FORMAT_NAMES = Object.keys(FORMATS);
const ALL = Object.values(FORMATS);

export const ANY_FORMAT: Format = {
  line(text, file) {
    for (const format of ALL) {
      const read = format.line?.(text, file);
      if (read) return read;
    }
    return undefined;
  },
  record: (record, site) => ALL.find(({ claims }) => claims?.(record))?.record?.(record, site) ?? MISFIT,
};

/** Takes a name, or a format as nginx or Apache is given it. Throws a UserError. */
export function formatFrom(option: string): Format {
  if (/[$%]/.test(option)) return byTemplates(compileTemplate(option));
  const name = option.toLowerCase();
  const known = Object.entries(FORMATS).find(([each]) => each === name || each === OTHER_NAMES[name]);
  if (known) return known[1];
  if (name === "auto") return ANY_FORMAT;
  const advice = "A format with $variables needs single quotes, or the shell removes them.";
  throw new UserError(`--format "${option}" is no format's name. ${suggest(name, FORMAT_NAMES)} ${advice}`);
}

const MISFIT: Unreadable = { cause: "it does not fit --format" };
const NOT_JSON: Unreadable = { cause: "it starts as JSON, but is cut short or malformed" };
/** What `docker compose logs`, `docker logs -t`, Kubernetes and syslog put before a line. */
const WRAPPERS = [
  // biome-ignore lint/suspicious/noControlCharactersInRegex: Compose colours its prefix.
  /^(?:(?:\x1b\[[\d;]*m){0,4}[a-z][\w.@-]* +\| ?(?:\x1b\[0m)? *){1,2}/i,
  /^\[pod\/[\w./-]+\] /,
  /^\d{4}-\d\d-\d\dT[\d:]{8}(?:\.\d+)?(?:Z|[+-][\d:]{5}) std(?:out|err) F /,
  /^\d{4}-\d\d-\d\dT[\d:]{8}\.\d{9}(?:Z|[+-][\d:]{5}) /,
  /^(?:[A-Z][a-z]{2} [ \d]\d [\d:]{8}|\d{4}-\S+) \S+ [\w.-]+(?:\[\d+\])?: /,
];

/** Unless it is told `escape=json`, nginx writes a quote as `\x22`, which is no JSON. */
const withJsonEscapes = (text: string) =>
  text.replace(/(?:\\x[\da-f]{2})+|\\./gi, (found) =>
    found.length > 2 ? JSON.stringify(unescaped(found)).slice(1, -1) : found,
  );

function parsed(text: string): JsonObject | undefined {
  try {
    return asObject(JSON.parse(text.includes("\\x") ? withJsonEscapes(text) : text));
  } catch {
    return undefined;
  }
}

/** Undefined for a line that only describes the file. */
export function readLine(written: string, format: Format, file: LogFile): Read | undefined {
  // A given format may itself start like a wrapper.
  const whole = format.record || format === combined ? undefined : format.line?.(written, file);
  if (whole && !("cause" in whole)) return whole;
  const text = WRAPPERS.reduce((rest, wrapper) => rest.replace(wrapper, ""), written);
  const columns = columnsNamedBy(text);
  if (columns) file.columns = columns;
  if (columns || text === "" || /^#(?:Version|Software|Date|Remark):/.test(text)) return undefined;
  if (!text.startsWith("{")) return format.line?.(text, file) ?? MISFIT;

  const record = parsed(text);
  if (!record) return NOT_JSON;
  // Docker's own log files wrap each line in JSON.
  if (typeof record.log === "string" && "stream" in record) return readLine(record.log.trim(), format, file);
  return format.record?.(record, file.site) ?? format.line?.(text, file) ?? MISFIT;
}

/** One value of a JSON document. */
export function readValue(value: unknown, format: Format, file: LogFile): Read {
  if (format.record) return format.record(isObject(value) ? value : {}, file.site);
  return format.line?.(JSON.stringify(value), file) ?? MISFIT;
}
