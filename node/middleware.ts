// The firewall as middleware for Express and node:http.
import type { IncomingMessage, ServerResponse } from "node:http";
import onHeaders from "on-headers";
import { createMiddleware, type MiddlewareConfig, type Verdict } from "../worker/exports/middleware.ts";
import type { HeaderEdit } from "../worker/http/header-edits.ts";
import type { RequestHead } from "../worker/pipeline/arrival.ts";
import type { Exchange } from "../worker/pipeline/exchange.ts";
import { Handover } from "../worker/pipeline/runner.ts";
import { peekBody } from "./body.ts";
import { NODE } from "./host.ts";

export { ConfigError } from "../worker/config/problems.ts";
export type { Verdict };

export type MerlonOptions = MiddlewareConfig & {
  /** Called for each blocked request. If it sends a response, Merlon sends none. */
  onBlock?(request: IncomingMessage, response: ServerResponse, verdict: Verdict): unknown;
};

export type Middleware = (
  request: IncomingMessage,
  response: ServerResponse,
  next: (error?: unknown) => void,
) => void;

declare module "node:http" {
  interface IncomingMessage {
    /** Set by Merlon's middleware. */
    merlon?: Verdict;
  }
}

// A rate limit counts in memory here, which needs nothing kept alive.
const BACKGROUND = { waitUntil() {} };

/**
 * Compiles the rules at once, and throws a ConfigError. Put it before any body parser.
 *
 * @example
 * app.use(merlon({ rules: [{ expression: 'http.request.uri.path eq "/admin"', action: "block" }] }));
 */
export function merlon({ onBlock, ...config }: MerlonOptions = {}): Middleware {
  const { policy, open, run, passOn, settle } = createMiddleware(config, NODE);

  /** Resolves to whether the app should go on. */
  async function filter(request: IncomingMessage, response: ServerResponse): Promise<boolean> {
    const body = peekBody(request);
    const exchange = open(headOf(request), body.stream, undefined, BACKGROUND);
    const { promise: passed, resolve: pass } = Promise.withResolvers<undefined>();
    const terminal = (exchange: Exchange) =>
      new Handover((answer) => {
        request.merlon = passOn(exchange);
        editRequest(request, exchange.requestHeaderEdits);
        const readsResponse =
          policy.rewriteResponseHeaders || exchange.checks.some(({ limit }) => limit?.costOfResponse);
        if (readsResponse) watchResponse(response, exchange, answer);
        else answer(new Response());
        pass(undefined);
      });
    const own =
      exchange instanceof Response ? exchange : await Promise.race([passed, run(exchange, terminal)]);
    body.restore();
    if (request.merlon || !own) return true;

    if (!(exchange instanceof Response)) request.merlon = settle(exchange);
    if (request.merlon?.blocked) await onBlock?.(request, response, request.merlon);
    // Node closes a connection whose body is left unread, and the client would see that in place of the answer.
    request.resume();
    if (!response.headersSent) response.writeHead(own.status, [...own.headers].flat()).end(await own.bytes());
    return false;
  }

  return (request, response, next) => {
    delete request.merlon;
    // Apart from the promise, so that what the app throws is not taken for a failure of ours.
    filter(request, response).then((goesOn) => goesOn && process.nextTick(next), next);
  };
}

function headOf(request: IncomingMessage & { originalUrl?: string }): RequestHead {
  const { socket, method = "GET", rawHeaders } = request;
  const headers = new Headers();
  for (let at = 0; at < rawHeaders.length; at += 2) {
    const name = rawHeaders[at] ?? "";
    if (!name.startsWith(":")) headers.append(name, rawHeaders[at + 1] ?? "");
  }
  const host = request.headers[":authority"] ?? request.headers.host ?? "localhost";
  // Express routes `GET http://host/path` by its path, and takes a mount point off `url`.
  const target = (request.originalUrl ?? request.url ?? "").replace(/^[a-z][\w+.-]*:\/\/[^/?#\\]*/i, "");
  return {
    url: `${"encrypted" in socket ? "https" : "http"}://${host}${target.startsWith("/") ? "" : "/"}${target}`,
    method,
    headers,
    cf: { clientIp: socket.remoteAddress ?? "" },
  };
}

/** In `rawHeaders` too, which proxies read. */
function editRequest(request: IncomingMessage, edits: readonly HeaderEdit[]): void {
  const { headers, rawHeaders } = request;
  for (const edit of edits) {
    const { name } = edit;
    if (edit.operation !== "add") {
      delete headers[name];
      for (let at = rawHeaders.length - 2; at >= 0; at -= 2)
        if (rawHeaders[at]?.toLowerCase() === name) rawHeaders.splice(at, 2);
    }
    if (edit.operation === "remove") continue;
    headers[name] = headers[name] === undefined ? edit.value : `${headers[name]}, ${edit.value}`;
    rawHeaders.push(name, edit.value);
  }
}

/** Runs the response's phases at the last moment at which its headers can change. */
function watchResponse(
  response: ServerResponse,
  exchange: Exchange,
  answer: (response: Response) => void,
): void {
  response.once("close", () => exchange.releaseBody?.());
  onHeaders(response, () => {
    const { statusCode: status } = response;
    if (status < 200 || status > 599) return;
    const headers = Object.entries(response.getHeaders()).flatMap(([name, values]) =>
      [values ?? []].flat().map((value): [string, string] => [name, String(value)]),
    );
    answer(new Response(null, { status, headers }));
    for (const edit of exchange.responseHeaderEdits) {
      if (edit.operation === "remove") response.removeHeader(edit.name);
      else if (edit.operation === "add") response.appendHeader(edit.name, edit.value);
      else response.setHeader(edit.name, edit.value);
    }
  });
}
