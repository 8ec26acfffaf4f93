// One try at one server, and what its outcome means.
import { declaredLength } from "../http/length.ts";
import { errorPage } from "../http/pages.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { HookError, type HookSteps } from "../pipeline/hooks.ts";
import type { OriginReport } from "../pipeline/report.ts";
import { runtimeOf } from "../runtime.ts";
import { messageOf } from "../util/log.ts";
import { discard } from "../util/streams.ts";
import { type Backend, NETWORK_ERRORS } from "./backend.ts";
import { isRead } from "./forwarding.ts";
import { send } from "./send.ts";
import { TIMED_OUT, Timeouts } from "./timeouts.ts";
import { BrokenUpload, secureRefusal, upload } from "./upload.ts";

export interface Failure {
  failure: NonNullable<OriginReport["failure"]> | "5xx";
  cause: string;
  /** The server's own error page. */
  response?: Response;
  /** What the client is told where there is none. */
  page?: string | undefined;
  /** Set where the server is not at fault. */
  blameless?: boolean;
}

export type Outcome = Failure | { response: Response; failure?: undefined };

export interface Try {
  headers: Headers;
  hostHeader: string | undefined;
  timeoutMs: number;
}

const BROKEN_UPLOAD =
  "The upload broke off before the site's server answered. It may be larger than the server takes.";

/** The function that it returns never throws. */
export function createAttempt(
  hook: HookSteps["onOriginRequest"],
): (exchange: Exchange, backend: Backend, how: Try) => Promise<Outcome | HookError> {
  const timeouts = new Timeouts();

  return async (exchange, backend, { headers, hostHeader, timeoutMs }) => {
    const { facts, carrier, env, ctx } = exchange;
    const body = isRead(facts.method) ? null : exchange.body;
    const sendWith = (content: BodyInit | null, signal?: AbortSignal) =>
      send(backend, exchange, { headers, body: content, hostHeader, signal, hook });
    try {
      const response = await (body instanceof ReadableStream
        ? upload(body, declaredLength(headers), sendWith, timeoutMs, runtimeOf(env))
        : timeouts.within(sendWith(body), timeoutMs, ctx));
      if (response !== TIMED_OUT)
        return outcomeOf(
          body instanceof Uint8Array && !runtimeOf(env).drainsUploads
            ? await secureRefusal(response)
            : response,
        );
      // The wait for a GET with a long body covers the client's sending too.
      const blameless = carrier !== undefined && exchange.body instanceof ReadableStream;
      return { failure: "timeout", cause: `no answer within ${timeoutMs} ms`, blameless };
    } catch (error) {
      if (error instanceof HookError) return error;
      const page = error instanceof BrokenUpload ? BROKEN_UPLOAD : undefined;
      return { failure: "unreachable", cause: messageOf(error), blameless: page !== undefined, page };
    }
  };
}

function outcomeOf(response: Response): Outcome {
  const { status } = response;
  if (status < 200 && !response.webSocket)
    return { failure: "unreachable", cause: `it answered ${status} unasked` };
  if (status >= 502 && status <= 504) return { response, failure: "5xx", cause: `status ${status}` };
  const fault = NETWORK_ERRORS.get(status);
  if (fault === undefined) return { response };
  discard(response.body);
  return {
    failure: status === 522 || status === 524 ? "timeout" : "unreachable",
    cause: `status ${status}: ${fault}`,
    page: `The site's server failed with error ${status}: ${fault}.`,
  };
}

export function failurePage({ failure, page }: Failure, { facts }: Exchange): Response {
  return failure === "timeout"
    ? errorPage(facts, 504, page ?? "The site's server did not answer in time.")
    : errorPage(facts, 502, page ?? "The site's server could not be reached.");
}
