import { once } from "node:events";
import { createServer } from "node:http";

/** Answers with what it was sent, as JSON. */
export function echo(_request, response, seen) {
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ ...seen, body: seen.body.toString() }));
}

/**
 * A real origin on loopback. `handler(request, response, seen)` runs once the body has arrived,
 * or at once with `{ streaming: true }`. `requests` lists what it was sent.
 */
export async function startOrigin(handler = echo, { streaming = false, port = 0 } = {}) {
  const requests = [];
  const server = createServer({ maxHeaderSize: 256 * 1024 }, async (request, response) => {
    const seen = {
      method: request.method,
      url: request.url,
      headers: request.headers,
      body: Buffer.alloc(0),
    };
    requests.push(seen);
    try {
      if (!streaming) seen.body = Buffer.concat(await request.toArray());
    } catch {
      seen.aborted = true;
      return;
    }
    handler(request, response, seen);
  });
  // Node would close idle connections after 5 s, just as a test might reuse one.
  server.keepAliveTimeout = 0;
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    port: server.address().port,
    server,
    requests,
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
