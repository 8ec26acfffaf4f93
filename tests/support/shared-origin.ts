// vitest's global set-up: real loopback origins for the tests inside workerd, which cannot listen themselves.
import { echo, startOrigin } from "./origin.ts";

export default async function setup(project) {
  const origins = await Promise.all(
    ["first", "second"].map((name) =>
      startOrigin((request, response, seen) => {
        // A test scripts the answer in a header: { status, headers, body, delay }.
        const {
          status = 200,
          headers = {},
          body,
          delay = 0,
        } = JSON.parse(request.headers["x-reply"] ?? "{}");
        setTimeout(() => {
          response.statusCode = status;
          for (const [header, value] of Object.entries({ "x-origin": name, ...headers }))
            response.setHeader(header, value);
          if (body === undefined) echo(request, response, seen);
          else response.end(body);
        }, delay);
      }),
    ),
  );
  project.provide(
    "origins",
    origins.map(({ url }) => url),
  );
  return () => Promise.all(origins.map((origin) => origin.close()));
}
