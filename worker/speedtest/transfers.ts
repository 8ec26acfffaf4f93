// `__down` and `__up`, as Cloudflare's client speaks them, and `__ping`.

import { newRoutes, type Routes } from "../endpoints/routes.ts";
import { asksForWebSocket } from "../http/request-headers.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { countBody, echoSocket, noiseStream } from "./bytes.ts";
import { type Allowance, MINUTE_MS, refuse, tooSoon } from "./limits.ts";

/** The largest that Cloudflare's client asks for. */
const MAX_DOWNLOAD_BYTES = 250_000_000;
/** What Cloudflare's network accepts on every plan. */
const MAX_UPLOAD_BYTES = 100_000_000;

/** Any site may run a test against these: they hold nothing private and take no credentials. */
const SHARED_HEADERS = {
  "access-control-allow-origin": "*",
  "access-control-expose-headers": "server-timing, retry-after, merlon-allowance",
  "timing-allow-origin": "*",
  "cache-control": "no-store, no-transform",
  "x-content-type-options": "nosniff",
};

const PREFLIGHT_HEADERS = {
  ...SHARED_HEADERS,
  "access-control-allow-methods": "GET, POST",
  "access-control-allow-headers": "*",
  "access-control-max-age": "86400",
};

export function transferRoutes(bytes: Allowance, sockets: Allowance, bytesPerMinute: number): Routes {
  return newRoutes()
    .get("/speed/__down", (c) => download(c.var.exchange, bytes, bytesPerMinute))
    .post("/speed/__up", (c) => upload(c.var.exchange, bytes))
    .on("OPTIONS", ["/speed/__down", "/speed/__up"], (c) => c.body(null, 204, PREFLIGHT_HEADERS))
    .get("/speed/__ping", (c) => ping(c.var.exchange, sockets));
}

async function download(exchange: Exchange, allowance: Allowance, bytesPerMinute: number): Promise<Response> {
  const { query, method, now } = exchange.facts;
  const size = parseSize(new URLSearchParams(query).getAll("bytes"), MAX_DOWNLOAD_BYTES);
  if (size === undefined) return badSize(MAX_DOWNLOAD_BYTES);
  const sent = method === "HEAD" ? 0 : size;
  if ((await allowance(exchange, sent)) > 0) return spent();
  const headers = {
    ...timedFrom(now),
    "content-type": "application/octet-stream",
    "merlon-allowance": String(bytesPerMinute),
  };
  return new Response(sent > 0 ? noiseStream(sent) : null, { headers });
}

async function upload(exchange: Exchange, allowance: Allowance): Promise<Response> {
  const query = new URLSearchParams(exchange.facts.query);
  const named = query.has("bytes") ? parseSize(query.getAll("bytes"), MAX_UPLOAD_BYTES) : MAX_UPLOAD_BYTES;
  if (named === undefined) return badSize(MAX_UPLOAD_BYTES);
  // A body of unknown length is charged for as much as it may be.
  const declared = exchange.facts.headers.get("content-length");
  const size = exchange.body === null ? 0 : declared === null ? named : Number(declared);
  if (!(size <= MAX_UPLOAD_BYTES)) return tooLarge(MAX_UPLOAD_BYTES);

  // The body is read while the allowance is asked, since leaving it to wait would slow the upload.
  let wait = 0;
  const [receipt] = await Promise.all([
    countBody(exchange.body, size, () => wait === 0).then(
      (counted) => ({ ...counted, endedAt: Date.now() }),
      () => undefined,
    ),
    allowance(exchange, size).then((ms) => {
      wait = ms;
    }),
  ]);
  if (wait > 0) return spent();
  if (!receipt) return refuse(400, "The body was cut short.", SHARED_HEADERS);
  if (receipt.bytes > size) return tooLarge(size);
  const { bytes, arrivals, endedAt } = receipt;
  return Response.json(query.has("arrivals") ? { bytes, arrivals } : { bytes }, {
    headers: timedFrom(endedAt),
  });
}

async function ping(exchange: Exchange, sockets: Allowance): Promise<Response> {
  if (!asksForWebSocket(exchange.facts.headers)) {
    return refuse(426, "This address takes a WebSocket.", { upgrade: "websocket" });
  }
  const wait = await sockets(exchange, 1);
  return wait > 0 ? tooSoon(wait) : echoSocket();
}

function parseSize([text = "", ...others]: string[], most: number): number | undefined {
  return others.length === 0 && /^\d{1,10}$/.test(text) && Number(text) <= most ? Number(text) : undefined;
}

/** Clients subtract this from what they time, so the firewall and the allowance do not count against the link. */
function timedFrom(start: number): Record<string, string> {
  return { ...SHARED_HEADERS, "server-timing": `cfRequestDuration;dur=${Math.max(0, Date.now() - start)}` };
}

/** This one request might fit sooner, but a test starts again from nothing and may need the whole allowance. */
const spent = () => tooSoon(MINUTE_MS, SHARED_HEADERS);
const badSize = (most: number) =>
  refuse(400, `\`bytes\` must be a whole number from 0 to ${most}.`, SHARED_HEADERS);
const tooLarge = (most: number) => refuse(413, `The body must be at most ${most} bytes.`, SHARED_HEADERS);
