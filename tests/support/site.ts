// One `merlon serve` in front of one real origin, shared by a file's tests. Each test adds pages of its own.
import { afterAll, beforeAll } from "vitest";
import { startOrigin } from "./origin.ts";
import { serve } from "./serve.ts";

export const FRESH = { "cache-control": "max-age=3600" };
/** Stored, and due for revalidation at once. */
export const EXPIRED = { "cache-control": "max-age=60", age: "100", etag: '"v1"' };

/** A `set_cache_settings` rule for the pages under one folder. */
export const cacheRule = (folder, settings) => ({
  id: folder,
  expression: `starts_with(http.request.uri.path, "/${folder}/")`,
  action: "set_cache_settings",
  action_parameters: settings,
});

/** Lets a test hold the origin's answer back until it calls `open`. */
export function gate() {
  const { promise, resolve } = Promise.withResolvers();
  return { opened: promise, open: resolve };
}

export function useSite(config = {}, options = {}) {
  const pages = new Map();
  const purge = (body) => site.merlon.api("/purge", { method: "POST", body: JSON.stringify(body) });
  const site = { page, purge, restart };

  async function respond(request, response, seen) {
    const answer = pages.get(seen.url.split("?")[0]);
    if (!answer) return response.writeHead(404).end();
    const given = await answer(seen, response, request);
    if (!given) return;
    const { status = 200, headers = {}, body } = given;
    response.statusCode = status;
    for (const [name, value] of Object.entries({ "content-type": "text/plain", ...headers }))
      response.setHeader(name, value);
    response.end(body);
  }

  /**
   * Adds a page. `answer` is `{ status, headers, body }`, or a function of `(seen, response, request)` that gives one
   * or writes the response itself. The default body is the number of requests so far, which `seen.count` also holds.
   */
  function page(answer, { folder = "page", name = "" } = {}) {
    const path = `/${folder}/${pages.size}${name}`;
    const requests = [];
    pages.set(path, async (seen, ...rest) => {
      seen.count = requests.push(seen);
      const given = typeof answer === "function" ? await answer(seen, ...rest) : answer;
      return given && { body: String(seen.count), ...given };
    });
    async function get(headers = {}, { query = "", ...more } = {}) {
      const response = await site.merlon.raw(path + query, { headers, ...more });
      const cacheStatus = response.headers["cache-status"];
      return {
        ...response,
        text: response.body.toString(),
        cacheStatus,
        detail: /detail=([\w-]+)$/.exec(cacheStatus)?.[1],
      };
    }
    /** The bodies of requests made one after another, each with these headers. */
    async function bodies(...each) {
      const texts = [];
      for (const headers of each) texts.push((await get(headers)).text);
      return texts;
    }
    return { path, requests, get, bodies, url: `${site.merlon.url}${path}` };
  }

  const start = async (more) => {
    site.merlon = await serve(
      { origin: site.origin.url, waf: { action: "off" }, ...config },
      { ...options, ...more },
    );
  };

  async function restart() {
    await site.merlon.stop();
    await start({ folder: site.merlon.folder });
  }

  beforeAll(async () => {
    site.origin = await startOrigin(respond);
    await start();
  });
  afterAll(async () => {
    await site.origin.close();
    await site.merlon.stop();
  });
  return site;
}
