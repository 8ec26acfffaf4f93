import { env } from "cloudflare:workers";
import { onTestFinished, vi } from "vitest";
import { edgeWith } from "../../support/edge.ts";

const TOKEN = "a-token-for-tests-only";

/**
 * A lone isolate, as under `merlon serve`, with objects that no other test shares. `deploy` starts another on the
 * same objects. Propagation between isolates is tested in tests/node/live/.
 */
export function liveSite(
  config = {},
  { variables = {}, site = crypto.randomUUID().slice(0, 8), create = edgeWith } = {},
) {
  const calls = [];
  const log = { down: false };
  const getByName = (name) => {
    calls.push(name);
    if (log.down) throw new Error("the object is overloaded");
    return env.PURGE_LOG.getByName(`${site} ${name}`);
  };
  const bindings = {
    MERLON_RUNTIME: "serve",
    MERLON_ADMIN_TOKEN: TOKEN,
    PURGE_LOG: { getByName },
    ...variables,
  };
  const edge = create({ live: { enabled: true }, ...config }, { site, variables: bindings });
  const from = ({ ip = "203.0.113.9", cf, ...init } = {}) => ({ ...init, ip, cf: { clientIp: ip, ...cf } });

  /** Resolves to the answer's JSON, with its `status`. */
  async function api(route, body, init) {
    const [method, path] = route.split(" ");
    const headers = { authorization: `Bearer ${TOKEN}` };
    const text = typeof body === "string" ? body : JSON.stringify(body);
    const response = await edge.fetch(`/_merlon/api/${path}`, from({ method, headers, body: text, ...init }));
    return { ...(await response.json()), status: response.status };
  }

  return {
    ...edge,
    calls,
    log,
    api,
    fetch: (path, init) => edge.fetch(path, from(init)),
    status: (path, init) => edge.status(path, from(init)),
    statusesFrom: (...ips) => Promise.all(ips.map((ip) => edge.status("/", from({ ip })))),
    deploy: (next = config, options = {}) => liveSite(next, { ...options, site }),
  };
}

/** Moves the clock of the isolate and of its objects, but no timer. */
export function travel(seconds) {
  const now = Date.now() + seconds * 1000;
  vi.useFakeTimers({ toFake: ["Date"], now });
  onTestFinished(() => vi.useRealTimers());
}

/** A request whose body ends only when `finish` is called. */
export function slowPost(site, path, init) {
  const { readable, writable } = new TransformStream();
  const status = site.status(path, { ...init, method: "POST", body: readable });
  const writer = writable.getWriter();
  const started = writer.write(new TextEncoder().encode("a=1"));
  return { started, finish: () => writer.close().then(() => status) };
}
