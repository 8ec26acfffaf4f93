import { startOrigin } from "../support/origin.ts";
import { sleep } from "../support/wait.ts";

/** A body says what it is, all the way through, so that a wrong, foreign, old or cut one cannot pass for right. */
export function bodyOf(path, user, version) {
  const size = [3, 40, 2500][Number(path.split("/").at(-1)) % 3];
  return `${JSON.stringify({ path, user, version })}\n`.repeat(size);
}

const MISBEHAVIOURS = {
  hang() {},
  reset: (response) => response.destroy(),
  error: (response) => response.writeHead(500, { "cache-control": "no-store" }).end("failed"),
  cut: (response, body) => response.write(body.slice(0, body.length / 2), () => response.destroy()),
  cutWithLength(response, body) {
    response.setHeader("content-length", body.length);
    MISBEHAVIOURS.cut(response, body);
  },
  async trickle(response, body) {
    const step = Math.ceil(body.length / 5);
    for (let at = 0; at < body.length; at += step) {
      response.write(body.slice(at, at + step));
      await sleep(100);
    }
    response.end();
  },
};

/** Serves shared pages under /shared/ and personal ones under /mine/. One answer in eight goes wrong while `unruly`. */
export async function startUnrulyOrigin(random) {
  const site = { versions: new Map(), unruly: true, faults: {} };
  function handle(request, response, seen) {
    const personal = request.url.startsWith("/mine/");
    const user = personal ? request.headers.cookie : undefined;
    const body =
      request.method === "POST"
        ? String(seen.body.length)
        : bodyOf(request.url, user, site.versions.get(request.url) ?? 0);
    response.setHeader("content-type", "text/plain");
    // A personal page that forgets to say `private` is still given away by its cookie.
    if (personal)
      response.setHeader(
        ...(random() < 0.5 ? ["cache-control", "private, max-age=60"] : ["set-cookie", user]),
      );
    else
      response.setHeader(
        "cache-control",
        random() < 0.5 ? "max-age=3600" : "max-age=1, stale-while-revalidate=60",
      );
    const fault = site.unruly && Object.keys(MISBEHAVIOURS)[Math.floor(random() * 48)];
    if (!fault) return response.end(body);
    site.faults[fault] = (site.faults[fault] ?? 0) + 1;
    return MISBEHAVIOURS[fault](response, body);
  }
  let origin = await startOrigin(handle);
  return Object.assign(site, {
    url: origin.url,
    close: () => origin.close(),
    async dieFor(ms) {
      await origin.close();
      await sleep(ms);
      origin = await startOrigin(handle, { port: origin.port });
    },
  });
}
