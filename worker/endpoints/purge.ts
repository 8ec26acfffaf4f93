import { bodyLimit } from "hono/body-limit";
import * as v from "valibot";
import type { Cache } from "../cache/cache.ts";
import { explainIssues } from "../config/explain.ts";
import { purgeRequestSchema } from "../config/purge-request.ts";
import { log, messageOf } from "../util/log.ts";
import { newRoutes, type Routes } from "./routes.ts";

const MAX_BODY_BYTES = 512 * 1024;

/** Cloudflare's envelope, with `error` as in the rest of Merlon's API. */
function failure(status: number, message: string): Response {
  return Response.json(
    { success: false, error: message, errors: [{ code: status, message }], messages: [], result: null },
    { status },
  );
}

export function purgeRoutes(cache: Pick<Cache, "purge">): Routes {
  const limit = bodyLimit({
    maxSize: MAX_BODY_BYTES,
    onError: () => failure(413, "The body is larger than 512 KB."),
  });
  return newRoutes().post("/purge", limit, async (c) => {
    const [body] = await Promise.allSettled([c.req.json<unknown>()]);
    if (body.status === "rejected")
      return failure(400, 'The body must be JSON, such as {"tags": ["products"]}.');
    const request = v.safeParse(purgeRequestSchema, body.value);
    if (!request.success) {
      const [problem] = explainIssues(purgeRequestSchema, body.value, request.issues);
      const place = problem?.path.length ? `${problem.path.join(".")}: ` : "";
      return failure(400, `${place}${problem?.message}. ${problem?.hint ?? ""}`.trim());
    }
    try {
      const id = await cache.purge(request.output, c.var.exchange.env);
      log("purge", { id, by: Object.keys(request.output) });
      return c.json({ success: true, errors: [], messages: [], result: { id } });
    } catch (error) {
      return failure(503, `The purge may not have happened, so send it again: ${messageOf(error)}.`);
    }
  });
}
