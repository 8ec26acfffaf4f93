// A request from curl's options.
import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import type { parseArgs } from "node:util";
import * as v from "valibot";
import { explainIssues } from "../../worker/config/explain.ts";
import { describeProblem } from "../../worker/config/problems.ts";
import { offlineRequest, requestEntries } from "../../worker/trace/request.ts";
import type { OfflineRequest } from "../../worker/trace/runner.ts";
import type { TypedRequest } from "../../worker/trace/wire.ts";
import { UserError, wholeNumber } from "../command.ts";
import { unreadable } from "../text.ts";

export const CURL_OPTIONS = {
  request: { type: "string", short: "X" },
  header: { type: "string", short: "H", multiple: true },
  data: { type: "string", short: "d", multiple: true },
  "data-raw": { type: "string", multiple: true },
  "data-binary": { type: "string", multiple: true },
  "user-agent": { type: "string", short: "A" },
  cookie: { type: "string", short: "b" },
  ip: { type: "string" },
  country: { type: "string" },
  asn: { type: "string" },
  cf: { type: "string" },
} as const;

type Options = ReturnType<typeof parseArgs<{ options: typeof CURL_OPTIONS }>>["values"];

/** Cloudflare's own limit. */
const MAX_BODY_BYTES = 100 * 2 ** 20;
const OPTION_OF: Record<string, string> = { url: "URL", method: "-X", headers: "-H" };
const requestSchema = v.strictObject(requestEntries);

export async function requestFromOptions(url: string, options: Options): Promise<OfflineRequest> {
  return offlineRequest(headOf(url, options), undefined, await bodyOf(options));
}

/** For a running site's API, which takes a body only as text. */
export async function typedFromOptions(url: string, options: Options): Promise<TypedRequest> {
  const [head, bytes] = [headOf(url, options), await bodyOf(options)];
  if (bytes && !isUtf8(bytes)) throw new UserError("--site can trace only a body that is UTF-8 text.");
  return { ...head, body: bytes && Buffer.from(bytes).toString() };
}

function headOf(url: string, options: Options) {
  const input = {
    url,
    method: options.request,
    headers: headersOf(options),
    ip: options.ip,
    country: options.country,
    asn: options.asn && wholeNumber("asn", options.asn.replace(/^AS/i, ""), 0, 2 ** 32 - 1),
    cf: options.cf && parseProperties(options.cf),
  };
  const result = v.safeParse(requestSchema, input);
  if (result.success) return result.output;
  const problems = explainIssues(requestSchema, input, result.issues).map(
    ({ path: [key, ...path], ...rest }) => {
      return `${OPTION_OF[String(key)] ?? `--${key}`}: ${describeProblem({ path, ...rest })}`;
    },
  );
  throw new UserError(problems.join("\n"));
}

/** As in curl, `Name:` leaves a header out and `Name;` sends it empty. */
function headersOf({ header = [], "user-agent": userAgent, cookie }: Options): Record<string, string | null> {
  const headers = new Map<string, string | null>();
  for (const line of header) {
    const [, name, value] = /^([^:;]+)(?::(.*)|;)$/s.exec(line) ?? [];
    if (name === undefined) throw new UserError(`-H takes 'Name: value', not ${JSON.stringify(line)}.`);
    const key = name.toLowerCase();
    const values = [headers.get(key), value?.trim()].filter(Boolean);
    const joined = values.join(key === "cookie" ? "; " : ", ");
    headers.set(key, joined === "" && value !== undefined ? null : joined);
  }
  return {
    ...(userAgent !== undefined && { "user-agent": userAgent || null }),
    ...(cookie !== undefined && { cookie }),
    ...Object.fromEntries(headers),
  };
}

function parseProperties(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    throw new UserError(`--cf takes JSON, such as '{"city":"Lyon"}'.`);
  }
}

async function bodyOf(options: Options): Promise<Uint8Array | undefined> {
  const withoutBreaks = (bytes: Uint8Array) => bytes.filter((byte) => byte !== 0x0a && byte !== 0x0d);
  const pieces = await Promise.all([
    ...(options.data ?? []).map((data) => dataOf(data, withoutBreaks)),
    ...(options["data-raw"] ?? []).map((data) => Buffer.from(data)),
    ...(options["data-binary"] ?? []).map((data) => dataOf(data, (bytes) => bytes)),
  ]);
  if (pieces.length === 0) return undefined;
  return Buffer.concat(pieces.flatMap((piece) => [Buffer.from("&"), piece]).slice(1));
}

async function dataOf(data: string, fromFile: (bytes: Uint8Array) => Uint8Array): Promise<Uint8Array> {
  if (!data.startsWith("@")) return Buffer.from(data);
  const path = data.slice(1);
  const chunks: Uint8Array[] = [];
  let length = 0;
  try {
    for await (const chunk of path === "-" ? process.stdin : createReadStream(path)) {
      length += chunk.length;
      if (length > MAX_BODY_BYTES) throw new Error("it is larger than 100 MB");
      chunks.push(fromFile(chunk));
    }
  } catch (error) {
    throw unreadable(path, error);
  }
  return Buffer.concat(chunks);
}
