// Cloudflare's network around a Worker: what it does to requests on their way in, and to fetches on their way out.
import { env, WorkerEntrypoint } from "cloudflare:workers";

const { site, isolates, hasAssets, observability, settings } = env.DEPLOYMENT;

const DATA_CENTRES = {
  FRA: { region: "weur", country: "DE", continent: "EU", latitude: "50.1", longitude: "8.7" },
  LHR: { region: "weur", country: "GB", continent: "EU", latitude: "51.5", longitude: "-0.1" },
  SJC: { region: "wnam", country: "US", continent: "NA", latitude: "37.3", longitude: "-121.9" },
  IAD: { region: "enam", country: "US", continent: "NA", latitude: "39.0", longitude: "-77.5" },
  SIN: { region: "apac", country: "SG", continent: "AS", latitude: "1.4", longitude: "103.8" },
};
/** The client that another zone sees behind any Worker's fetch. */
const WORKER_ADDRESS = "2a06:98c0:3600::103";
const HIDDEN_FROM_WORKERS = ["cache-tag", "x-accel-buffering", "cloudflare-cdn-cache-control"];
const CACHED_BY_DEFAULT = /\.(css|js|png|jpg|svg|woff2|mp4)$/;
const HIBERNATES_AFTER_MS = 10_000;
/** Bytes pass in the coding that they have. */
const AS_SENT = { redirect: "manual", encodeResponseBody: "manual" };

const zoneCache = new Map();
const objects = new Map();
const stored = { invocationLogs: [], logpush: [] };
let turn = 0;
/** How far tests have moved the clocks on, in milliseconds. */
let ahead = 0;

const controls = () => ["objects", ...isolates.keys()].map((name) => env[`CONTROL ${name}`]);
const errorPage = (status, code = status) => new Response(`error code: ${code}`, { status });

function editable(response, encodeBody = "manual") {
  const { status, statusText, headers, webSocket, body } = response;
  return new Response(body, { status, statusText, headers, webSocket, encodeBody });
}

function logpush(request, ClientRequestSource, ClientIP) {
  const { host, pathname, search } = new URL(request.url);
  stored.logpush.push({
    ClientIP,
    ClientRequestHost: host,
    ClientRequestMethod: request.method,
    ClientRequestURI: pathname + search,
    ClientRequestUserAgent: request.headers.get("user-agent") ?? "",
    ClientRequestSource,
    EdgeStartTimestamp: new Date().toISOString(),
  });
}

export class Front extends WorkerEntrypoint {
  fetch(request) {
    const who = JSON.parse(decodeURIComponent(request.headers.get("x-visitor") ?? "{}"));
    const url = request.url
      .replace(/^http:\/\/127\.0\.0\.1:\d+/, `http://${site}`)
      .replace(/^http:/, "https:");
    return arrive(new Request(url, request), who, "eyeball");
  }
}

async function arrive(request, { isolate = turn++ % isolates.length, ip = "203.0.113.9", cf }, source) {
  const { region: _, ...place } = DATA_CENTRES[isolates[isolate]];
  const accepted = request.headers.get("accept-encoding") ?? "";
  const properties = { colo: isolates[isolate], asn: 64500, ...place, clientAcceptEncoding: accepted, ...cf };
  const headers = new Headers(request.headers);
  headers.delete("x-visitor");
  headers.set("host", new URL(request.url).host);
  headers.set("accept-encoding", "br, gzip");
  headers.set("x-forwarded-proto", "https");
  headers.set("cf-ipcountry", properties.country);
  headers.set("cf-ray", `${crypto.randomUUID().slice(-12)}-${properties.colo}`);
  nameVisitor(headers, ip);
  logpush(request, source, ip);

  const arrived = new Request(request, { headers, cf: properties });
  if (settings.overQuota) return hasAssets ? errorPage(429) : toServer(arrived, site);
  if (observability?.enabled && observability.logs?.invocation_logs !== false) {
    stored.invocationLogs.push({ url: arrived.url, headers: Object.fromEntries(headers) });
  }
  const response = await env[`ISOLATE ${isolate}`].fetch(arrived, AS_SENT);
  // The Worker was told that any visitor takes Brotli and gzip.
  const coding = response.headers.get("content-encoding");
  if (!response.body || !["br", "gzip"].includes(coding) || accepted.includes(coding))
    return editable(response);
  const decoded = response.body.pipeThrough(new DecompressionStream(coding === "br" ? "brotli" : coding));
  const plain = new Response(decoded, { status: response.status, headers: response.headers });
  for (const name of ["content-encoding", "content-length"]) plain.headers.delete(name);
  return plain;
}

function nameVisitor(headers, ip) {
  for (const name of ["cf-connecting-ip", "x-real-ip"]) headers.delete(name);
  if (settings.removeVisitorIp) return headers.delete("x-forwarded-for");
  let shown = ip;
  if (settings.pseudoIpv4 && ip.includes(":")) {
    const hash = [...ip].reduce((sum, letter) => Math.imul(sum, 31) + letter.charCodeAt(0), 0);
    shown = [240 | (hash >>> 28), (hash >>> 16) & 255, (hash >>> 8) & 255, hash & 255].join(".");
    headers.set("cf-connecting-ipv6", ip);
  }
  headers.set("cf-connecting-ip", shown);
  headers.set("x-real-ip", shown);
  return headers.append("x-forwarded-for", shown);
}

/** Every `fetch` of the Worker and of its objects. */
export class Outbound extends WorkerEntrypoint {
  async fetch(request) {
    const { hostname, host, pathname } = new URL(request.url);
    if (/^[\d.]+$|^\[/.test(hostname)) return errorPage(403, 1003);
    const inZone = (name) => `.${name}`.endsWith(`.${site}`);
    const headers = new Headers(request.headers);
    headers.set("host", host);
    headers.set("cf-worker", site);
    const sent = new Request(request, { headers });
    if (this.ctx.props.caller === "object" && hostname === site && settings.loopsBack) {
      return arrive(sent, { ip: WORKER_ADDRESS }, "edgeWorkerFetch");
    }
    logpush(request, "edgeWorkerFetch", WORKER_ADDRESS);

    // workerd turns `cache: "no-store"` into this property, and itself adds the two `no-cache` headers.
    const { cacheLevel, resolveOverride } = request.cf ?? {};
    const isCached = request.method === "GET" && cacheLevel !== "bypass" && CACHED_BY_DEFAULT.test(pathname);
    if (isCached && zoneCache.has(request.url)) return new Response(...zoneCache.get(request.url));

    const server =
      resolveOverride && inZone(hostname) && inZone(resolveOverride) ? resolveOverride : hostname;
    const response = await toServer(sent, server);
    if (!isCached || response.status !== 200) return response;
    const init = { headers: [...response.headers], encodeBody: "manual" };
    zoneCache.set(request.url, [await response.arrayBuffer(), init]);
    return new Response(...zoneCache.get(request.url));
  }
}

/** Never throws: the network answers in place of a server that does not. */
async function toServer(request, name) {
  if (settings.errors[name]) return errorPage(settings.errors[name]);
  const server = env[`SERVER ${name}`];
  if (!server) return errorPage(530, 1016);
  const headers = new Headers(request.headers);
  headers.delete("x-real-ip");
  if (settings.otherZones.includes(name)) headers.set("cf-connecting-ip", WORKER_ADDRESS);
  else headers.delete("cf-ipcountry");
  try {
    const response = editable(await server.fetch(new Request(request, { headers }), AS_SENT));
    for (const hidden of HIDDEN_FROM_WORKERS) response.headers.delete(hidden);
    // The server's own clock has not been moved.
    const date = Date.parse(response.headers.get("date"));
    if (ahead > 0 && date) response.headers.set("date", new Date(date + ahead).toUTCString());
    return response;
  } catch {
    return errorPage(521);
  }
}

export class Registry extends WorkerEntrypoint {
  /** Where an object is, and whether that is far from its caller. Its first use places it. */
  locate({ id, binding, hint, caller }) {
    const from = objects.get(caller)?.region ?? DATA_CENTRES[isolates[caller] ?? isolates[0]].region;
    if (!objects.has(id)) objects.set(id, { binding, region: hint ?? settings.objectsIn ?? from });
    const object = objects.get(id);
    object.isAwake = true;
    return { region: object.region, far: object.region !== from };
  }
}

const FOR_TESTS = {
  async set(changes) {
    Object.assign(settings, changes);
    await Promise.all(controls().map((control) => control.set(changes)));
  },

  async idle(ms) {
    ahead += ms;
    await Promise.all(controls().map((control) => control.runAhead(ahead)));
    for (const [id, object] of objects) {
      if (ms < HIBERNATES_AFTER_MS || !object.isAwake) continue;
      object.isAwake = false;
      await env["CONTROL objects"].hibernate(object.binding, id);
    }
  },

  async settle() {
    for (const control of controls()) while (await control.isBusy()) await scheduler.wait(10);
  },

  async usage() {
    const used = await Promise.all(controls().map((control) => control.usage()));
    return {
      objectCalls: used.flatMap(({ objectCalls }) => objectCalls),
      objects: used[0].objects,
      invocationLogs: stored.invocationLogs.splice(0),
      logpush: stored.logpush.splice(0),
    };
  },
};

export class Tests extends WorkerEntrypoint {
  async fetch(request) {
    const { method, argument } = await request.json();
    return Response.json({ result: await FOR_TESTS[method](argument) });
  }
}
