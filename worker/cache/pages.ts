import type { Exchange } from "../http/exchange.ts";
import { declaredLength } from "../http/length.ts";
import { codingOf, decoded, isCoding, mayTransform } from "./codings.ts";
import type { PagePreparer } from "./page-preparer.ts";
import { contentTypeOf } from "./policy/content-types.ts";
import { markAltered } from "./present/outgoing.ts";
import type { Answer } from "./resolution.ts";
import { isEditable } from "./upstream.ts";

export const isPage = ({ headers }: Response) => contentTypeOf(headers).essence === "text/html";

/** Hands a page to the preparer, decoded. Anything that cannot be rewritten safely is left as it is. */
export function preparePage(preparer: PagePreparer, exchange: Exchange, answer: Answer): Answer {
  const { response } = answer;
  const { status, statusText, headers, body } = response;
  if (answer.failed || !isPage(response) || preparer.variant(exchange) === "") return answer;
  const coding = codingOf(headers);
  if (!isEditable(response) || !mayTransform(headers) || (coding !== "" && !isCoding(coding))) return answer;
  // An empty body may be labelled gzip, as on a redirect, yet cannot be decoded.
  if (body && declaredLength(headers) === 0) return answer;
  if (!body) {
    // The answer to a HEAD must not give the length of a page that a GET would change.
    if (status === 200) markAltered(headers);
    return answer;
  }

  const plain = new Response(isCoding(coding) ? decoded(body, coding) : body, {
    status,
    statusText,
    headers,
  });
  plain.headers.delete("content-encoding");
  plain.headers.delete("content-length");
  const before = new Headers(plain.headers);
  const rewritten = preparer.rewrite(exchange, plain);
  const changed = [...new Set([...before.keys(), ...rewritten.headers.keys()])].filter(
    (name) => before.get(name) !== rewritten.headers.get(name),
  );
  const unhurried =
    (coding !== "" || headers.has("content-length")) && headers.get("x-accel-buffering") !== "no";
  return { ...answer, response: rewritten, alteration: { headers: changed, compressible: unhurried } };
}
