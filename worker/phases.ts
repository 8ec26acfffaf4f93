// The request path. The edge, the offline tools and the middleware all run this list, each with a terminal of its own.

import type { Firewall } from "./firewall/firewall.ts";
import type { LiveSteps } from "./live/live.ts";
import type { Exchange } from "./pipeline/exchange.ts";
import type { HookSteps } from "./pipeline/hooks.ts";
import { createRun, type Phases, type RequestStep, type ResponseStep, type Run } from "./pipeline/runner.ts";
import type { Policy } from "./policy/snapshot.ts";

/** What runs the pipeline brings to it. All of it outlives a policy. */
export interface Host {
  firewall: Firewall;
  live?: LiveSteps | undefined;
  hooks?: HookSteps | undefined;
  /** Marks requests for Merlon's own endpoints, and lifts the firewall for the owner's. */
  admit?: RequestStep | undefined;
  /** Refuses what this host could not handle safely. */
  vet?: RequestStep;
  record?: ResponseStep;
}

const site = ({ own }: Exchange) => !own;
const filtered = ({ filtering }: Exchange) => filtering;
const filteredSite = ({ filtering, own }: Exchange) => filtering && !own;
const readByLiveRules = (exchange: Exchange) =>
  filteredSite(exchange) && exchange.live?.rules?.readsBody === true;
const routed = ({ filtering, own }: Exchange) => filtering || !own;
const passed = ({ answeredBy }: Exchange) => answeredBy?.answers !== undefined;
const counted = (exchange: Exchange) => exchange.checks.length > 0 && passed(exchange);
const passedSite = (exchange: Exchange) => passed(exchange) && site(exchange) && exchange.mode !== "bypass";
const answeredBySite = ({ answeredBy, own }: Exchange) => answeredBy?.answers === "site" && !own;

/** A request that starts on this pipeline ends on it, whatever policy has come into force by then. */
export function createPipeline(policy: Policy, { firewall, live, hooks, admit, vet, record }: Host): Run {
  const engine = true;
  const { config, inspectsBody, readsBodyLater } = policy;
  const inspectBody =
    inspectsBody || config.live.enabled ? firewall.bodyInspection(config, readsBodyLater) : undefined;
  const inspected = inspectsBody ? filteredSite : readByLiveRules;
  // biome-ignore format: one line for each phase
  const phases: Phases = {
    request: [
      { name: "live",             run: live?.pin },
      { name: "admin",            run: admit },
      { name: "bots",             run: policy.verifyBots,             when: filtered,     engine },
      { name: "settings",         run: policy.configure,              when: filtered,     engine },
      { name: "bans",             run: live?.bans,                    when: filtered },
      { name: "vet",              run: vet },
      { name: "body",             run: inspectBody,                   when: inspected },
      { name: "redirects",        run: policy.redirect,               when: filtered,     engine, answers: "rule" },
      { name: "url-rewrites",     run: policy.rewriteUrl,             when: filteredSite, engine },
      { name: "score",            run: policy.score,                  when: filtered,     engine },
      { name: "routes",           run: policy.route,                  when: routed,       engine },
      { name: "firewall-rules",   run: policy.matchFirewallRules,     when: filtered,     engine },
      { name: "firewall-actions", run: firewall.enforcement(config),  when: filtered,     engine },
      { name: "respond",          run: policy.respond,                when: filteredSite, engine, answers: "rule" },
      { name: "bulk-redirects",   run: policy.bulkRedirect,           when: filteredSite, engine, answers: "rule" },
      { name: "request-headers",  run: policy.rewriteRequestHeaders,  when: site,         engine },
      { name: "cache-rules",      run: policy.planCaching,            when: filteredSite, engine },
      { name: "onRequest",        run: hooks?.onRequest,              when: site,                 answers: "site" },
    ],
    response: [
      { name: "rate-counting",    run: firewall.countResponse,        when: counted,      engine },
      { name: "error-page",       run: policy.errorPage,              when: site },
      { name: "onResponse",       run: hooks?.onResponse,             when: answeredBySite },
      { name: "response-headers", run: policy.rewriteResponseHeaders, when: passedSite,   engine },
      { name: "auto-ban",         run: live?.autoBan },
      { name: "record",           run: record },
      { name: "release-body",     run: inspectBody && firewall.releaseBody },
    ],
  };
  return createRun(phases, config.on_error);
}
