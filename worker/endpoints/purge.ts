import { bodyLimit } from "hono/body-limit";
import * as v from "valibot";
import type { Cache } from "../cache/cache.ts";
import { explainIssues } from "../config/explain.ts";
import { doubtsAbout, nameOfTarget, purgeRequestSchema } from "../config/purge-request.ts";
import { runtimeOf } from "../runtime.ts";
import { log, messageOf } from "../util/log.ts";
import { newRoutes, type Routes } from "./routes.ts";

const MAX_BODY_BYTES = 512 * 1024;
const MAX_WARNINGS = 10;
const TAGS_ON_CLOUDFLARE =
  "Tags were matched against Merlon-Cache-Tag and Surrogate-Key. Cloudflare removes Cache-Tag before Merlon sees it, so a response with only that header was not purged.";

/** Cloudflare's envelope, with `error` as in the rest of Merlon's API. */
function failure(status: number, error: string, message = error): Response {
  return Response.json(
    { success: false, error, errors: [{ code: status, message }], messages: [], result: null },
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
      const cause = `${problem?.message}. ${problem?.hint ?? ""}`.trim();
      const target = nameOfTarget(problem?.path[0], request.issues[0].input);
      return failure(400, place + cause, target && `${target} ${cause}`);
    }
    const { env, facts } = c.var.exchange;
    try {
      const id = await cache.purge(request.output, env);
      log("purge", { id, by: Object.keys(request.output) });
      const warnings = doubtsAbout(request.output, facts.host).slice(0, MAX_WARNINGS);
      if (request.output.tags?.length && runtimeOf(env).hasZone) warnings.push(TAGS_ON_CLOUDFLARE);
      const messages = warnings.map((message) => ({ code: 200, message }));
      return c.json({ success: true, errors: [], messages, result: { id } });
    } catch (error) {
      return failure(503, `The purge may not have happened, so send it again: ${messageOf(error)}.`);
    }
  });
}
