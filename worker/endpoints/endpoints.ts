// The door to /_merlon/. Most isolates never use what is behind it, so that is loaded by the first request that does.
import type { Config } from "../config/schema.ts";
import { errorPage } from "../http/pages.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { isOwnPath } from "../pipeline/own-path.ts";
import type { RequestStep } from "../pipeline/runner.ts";
import { dropToken, hasTokens } from "./admin.ts";
import type { Router } from "./router.ts";

export interface Endpoints {
  /** The pipeline's first step: it tells Merlon's own requests from the site's, and which of them skip the firewall. */
  admit: RequestStep;
  fetch(request: Request, exchange: Exchange): Promise<Response>;
}

export function createEndpoints(config: Config, router: () => Promise<Router>): Endpoints {
  async function admitOwn(exchange: Exchange): Promise<void> {
    exchange.own = true;
    if (await (await router()).skipsFirewall(exchange)) exchange.filtering = false;
  }

  return {
    admit(exchange) {
      const { facts, env } = exchange;
      if (isOwnPath(facts.path)) return admitOwn(exchange);
      // The site's scripts must never run on the dashboard's origin.
      if (facts.host === config.admin.host) return notFound(exchange);
      return facts.headers.has("authorization") && hasTokens(env) ? dropToken(exchange) : undefined;
    },

    fetch: async (request, exchange) => (await router()).fetch(request, exchange),
  };
}

export function notFound({ facts }: Exchange): Response {
  return errorPage(facts, 404, "There is nothing at this address.");
}
