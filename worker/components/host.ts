// Answers everything under /_merlon/components: the script, its events, and components' own paths.
import { files } from "../../generated/components.ts";
import { serveFile } from "../endpoints/files.ts";
import { bytesUpTo, countByMinute, isOwnSite } from "../endpoints/reports.ts";
import { withSettings } from "../endpoints/settings.ts";
import type { ComponentHost } from "../pipeline/hooks.ts";
import { withDeadline } from "../util/deadline.ts";
import { collect, objection, readReport } from "./events.ts";
import { Component } from "./manager.ts";
import type { HostSettings, Listing } from "./options.ts";
import { confined, mountFor, requestFor } from "./routes.ts";
import { Run, type Visit, watchGlobals } from "./run.ts";
import { COMPONENTS_PATH, type ScriptSettings } from "./wire.ts";

const SCRIPT_PATH = `${COMPONENTS_PATH}.js`;
/** A browser sends no more than this from a page that is closing. */
const MAX_EVENT_BYTES = 64 * 1024;
const MAX_ROUTE_BYTES = 2 ** 20;

const refusal = (status: number, error: string, headers = {}) =>
  Response.json({ error }, { status, headers: { "cache-control": "no-store", ...headers } });

export function createHost(listings: Listing[], settings: HostSettings): ComponentHost {
  watchGlobals();
  const components = listings.map((listing) => new Component(listing));
  const isOverRate = countByMinute(settings.requestsPerMinute);
  const { softNavigations } = settings;
  const script = withSettings(files["main.js"], { softNavigations } satisfies ScriptSettings);

  async function answerEvent(visit: Visit): Promise<Response> {
    const { exchange, count } = visit;
    const { facts } = exchange;
    const reject = (status: number, cause: string) => {
      count(exchange, ["", "", "rejected", cause]);
      return refusal(status, cause);
    };
    if (facts.method !== "POST") return refusal(405, "events are sent by POST", { allow: "POST" });
    if (!isOwnSite(facts)) return reject(403, "the event's Origin is not this site");
    if (isOverRate(facts)) return reject(429, "the client is over requestsPerMinute");
    const body = await bytesUpTo(exchange.body, MAX_EVENT_BYTES);
    if (!body) return reject(413, "the event is over 64 KB");
    const report = readReport(new TextDecoder().decode(body), facts);
    return typeof report === "string" ? reject(400, report) : collect(components, report, visit);
  }

  async function answerRoute(
    component: Component,
    path: string,
    visit: Visit,
  ): Promise<Response | undefined> {
    const { listing } = component;
    const { exchange, count } = visit;
    const refuse = (status: number, outcome: string, cause: string) => {
      count(exchange, [listing.name, "(route)", outcome, cause]);
      return refusal(status, cause);
    };
    const cause = objection(listing, exchange.facts);
    if (cause) return refuse(403, "withheld", cause);
    if (isOverRate(exchange.facts)) return refuse(429, "rejected", "the client is over requestsPerMinute");
    const body = await bytesUpTo(exchange.body, MAX_ROUTE_BYTES);
    if (!body) return refuse(413, "rejected", "the request's body is over 1 MB");

    const run = new Run(listing, visit);
    const answering = run.start("(route)", async () => {
      const [mount, rest = ""] = mountFor((await component.registry(visit)).mounts, path) ?? [];
      if (!mount) return { response: undefined };
      run.label = "(route)";
      const response = await mount.answer(requestFor(listing, exchange, body), rest, run);
      if (response === undefined) return { response };
      if (!(response instanceof Response)) throw new TypeError("a route must return a Response");
      return { response: confined(listing, response) };
    });
    return withDeadline(answering, settings.timeoutMs, listing.name).then(
      (answer) => (answer ? answer.response : refusal(502, `${listing.name} failed; the log has the cause`)),
      ({ message }: Error) => refusal(504, message),
    );
  }

  return {
    script: settings.inject ? SCRIPT_PATH : undefined,

    async fetch(exchange, count) {
      const { path, headers } = exchange.facts;
      const visit = { exchange, settings, count };
      if (path === SCRIPT_PATH)
        return serveFile(script, { headers: headers.raw }, { "cache-control": "public, max-age=3600" });
      if (path === COMPONENTS_PATH) return answerEvent(visit);
      const [, name, below = ""] = /^\/([^/]+)(.*)$/.exec(path.slice(COMPONENTS_PATH.length)) ?? [];
      const component = components.find(({ listing }) => listing.name === name);
      return component && answerRoute(component, below, visit);
    },
  };
}
