import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { RequestHeaders } from "../../worker/http/request-headers.ts";
import type { RequestFacts } from "../../worker/pipeline/facts.ts";

export interface Workload {
  rules: { id: string; action: string; expression: string }[];
  /** Field values by name. */
  requests: Record<string, unknown>[];
}

export function makeWorkload(rules: number, requests = 2000): Workload {
  const script = join(import.meta.dirname, "make-workload.mjs");
  const args = [script, String(rules), "1", String(requests)];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8", maxBuffer: 1 << 28 }));
}

export const expressionsOf = ({ rules }: Workload) => rules.map((rule) => rule.expression);

/** The request as the edge would hand it to the engine. */
export function toFacts(fields: Record<string, unknown>): RequestFacts {
  const headers = Object.entries(fields["http.request.headers"]).map(([name, values]) => [
    name,
    values.join(", "),
  ]);
  const [host, path, query] = ["http.host", "http.request.uri.path", "http.request.uri.query"].map(
    (name) => fields[name],
  );
  const score = fields["cf.waf.score"];
  return {
    method: fields["http.request.method"],
    scheme: "https",
    host,
    authority: host,
    port: 443,
    path,
    query,
    rawPath: path,
    rawQuery: query,
    headers: new RequestHeaders(
      new Headers({
        ...Object.fromEntries(headers),
        "user-agent": fields["http.user_agent"],
      }),
    ),
    clientIp: fields["ip.src"],
    cf: {
      country: fields["ip.src.country"],
      asn: fields["ip.src.asnum"],
      botManagement: { verifiedBot: fields["cf.client.bot"] },
    },
    now: 0,
    body: undefined,
    score: { score, sqli: score, xss: score, rce: score, traversal: score },
    response: undefined,
  };
}

/** Text of that length, made of the requests' own paths, queries and user agents. */
export function everydayText({ requests }: Workload, length: number): string {
  const fields = ["http.request.uri", "http.user_agent", "http.referer"];
  const text = requests.flatMap((request) => fields.map((field) => request[field])).join(" ");
  return text.repeat(Math.ceil(length / text.length)).slice(0, length);
}
