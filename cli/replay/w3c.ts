// The W3C extended format, which CloudFront and IIS write. A `#Fields` line names the columns.
import { parse } from "csv-parse/sync";
import { headerVariable, type Variables } from "./variables.ts";

/** CloudFront's columns, for lines that have been parted from their `#Fields`. */
const CLOUDFRONT_FIELDS =
  `date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer)
  cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header cs-protocol cs-bytes
  time-taken x-forwarded-for ssl-protocol ssl-cipher x-edge-response-result-type cs-protocol-version`.split(
    /\s+/,
  );
const CLOUDFRONT_LINE = /^\d{4}-\d\d-\d\d\s+\d\d:\d\d:\d\d\s+[A-Z]{3}\d[\w-]*\s/;

const VARIABLES: Record<string, string> = {
  "c-ip": "remote_addr",
  "cs-method": "request_method",
  "cs-uri": "request_uri",
  "cs-uri-stem": "uri",
  "cs-uri-query": "args",
  "cs-host": "host",
  "cs-protocol": "scheme",
  "cs-protocol-version": "server_protocol",
  "cs-version": "server_protocol",
  "sc-status": "status",
  "ssl-protocol": "ssl_protocol",
  "ssl-cipher": "ssl_cipher",
  "x-forwarded-for": "http_x_forwarded_for",
  timestamp: "msec",
};

export interface W3cColumns {
  fields: string[];
  /** Where a spreadsheet or a query has saved the log as CSV. */
  delimiter: string | undefined;
}

/** The columns that a line names, if it is such a line. */
export function columnsNamedBy(line: string): W3cColumns | undefined {
  if (!/^(?:#Fields:)?[a-z\s,;"()-]*$/i.test(line) || !/cs-method/i.test(line)) return undefined;
  const names = line
    .replace(/^#Fields:/i, "")
    .replaceAll('"', "")
    .trim();
  return { fields: names.toLowerCase().split(/\s*[\s,;]\s*/), delimiter: /[,;]/.exec(names)?.[0] };
}

function cellsOf(line: string, delimiter: string | undefined): string[] {
  if (!delimiter)
    return line.split(line.includes("\t") ? "\t" : / +/).map((cell) => cell.trim().replace(/^"(.*)"$/, "$1"));
  return parse(line, { delimiter, trim: true, relax_quotes: true, skip_records_with_error: true })[0] ?? [];
}

/** Undefined for a line in another format. */
export function readW3cLine(line: string, named: W3cColumns | undefined): Variables | undefined {
  const fields = named?.fields ?? (CLOUDFRONT_LINE.test(line) ? CLOUDFRONT_FIELDS : undefined);
  if (!fields) return undefined;
  const cells = cellsOf(line, named?.delimiter);
  if (named ? cells.length !== fields.length : cells.length <= fields.indexOf("cs-uri-query"))
    return undefined;
  return w3cVariables(
    Object.fromEntries(cells.slice(0, fields.length).map((cell, at) => [fields[at], cell])),
  );
}

/** CloudFront's JSON has the same names. */
export function w3cVariables(record: Record<string, string | undefined>): Variables {
  const isCloudFront = Object.keys(record).some((field) => /^x-(?:edge|host)-/.test(field));
  const variables: Variables = {};
  for (const [field, value = ""] of Object.entries(record)) {
    const header = /^cs\((.+)\)$/i.exec(field)?.[1];
    const name = header ? headerVariable(header) : VARIABLES[field.toLowerCase()];
    // CloudFront percent-encodes what it logs, percent signs too. IIS writes a space as a plus.
    const text = isCloudFront ? value.replace(/%25(?=[\da-f]{2})/gi, "%") : value;
    if (name === "http_user_agent" || name === "http_cookie" || name === "http_x_forwarded_for")
      variables[name] = isCloudFront || text.includes("%20") ? decoded(text) : text.replaceAll("+", " ");
    else if (name) variables[name] = text;
  }
  // `cs(Host)` is the distribution's own name.
  if (isCloudFront) variables.http_host = record["x-host-header"];
  if (record.date && record.time) variables.time_iso8601 = `${record.date}T${record.time}`;
  return variables;
}

const decoded = (text: string) =>
  text.replace(/(?:%[\da-f]{2})+/gi, (found) => Buffer.from(found.replaceAll("%", ""), "hex").toString());
