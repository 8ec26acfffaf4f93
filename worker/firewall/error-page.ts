// The owner's page in place of a 5xx. Its request id leads from a visitor's report to the log.

import type { Config } from "../config/schema.ts";
import { errorPage, isNavigation, isOwnError } from "../http/pages.ts";
import type { ResponseStep } from "../pipeline/runner.ts";
import { log } from "../util/log.ts";
import { discard } from "../util/streams.ts";
import { newRequestId } from "./request-id.ts";

/** Stands for a rule in the request id. */
export const ERROR_PAGE = "error-page";
const MESSAGE = "The site cannot answer just now. Please try again in a moment.";

export function errorPageStep({ pages, contact }: Config): ResponseStep | undefined {
  const { error: template, origin_errors: replacesOrigins } = pages;
  if (template === undefined) return undefined;

  return ({ facts, report, answeredBy }, response) => {
    const { status, headers } = response;
    if (status < 500 || status > 599 || !isNavigation(facts.headers)) return undefined;
    if (!isOwnError(headers) && !(replacesOrigins && answeredBy?.name === "terminal")) return undefined;
    report.requestId ??= newRequestId(facts.now, ERROR_PAGE);
    report.bytes = undefined;
    log(ERROR_PAGE, {
      request_id: report.requestId,
      status,
      host: facts.host,
      path: facts.path.slice(0, 512),
      origin: report.origin,
    });
    discard(response.body);

    const page = errorPage(facts, status, MESSAGE, { requestId: report.requestId, contact, template });
    for (const name of ["retry-after", "cache-status", "proxy-status"]) {
      const value = headers.get(name);
      if (value === null) page.headers.delete(name);
      else page.headers.set(name, value);
    }
    return page;
  };
}
