// Takes one event from the page, and gives it to every component that may have it.
import * as v from "valibot";
import type { RequestFacts } from "../pipeline/facts.ts";
import { withDeadline } from "../util/deadline.ts";
import { type Answer, attachedEvents, clientFor, isKnown, remember } from "./client.ts";
import { Jar } from "./jar.ts";
import { type Component, isClientEvent, type Registry } from "./manager.ts";
import type { ComponentEvent, Listing } from "./options.ts";
import { pause, Run, type Visit } from "./run.ts";
import { CLIENT_EVENTS, type EventReply, type EventReport, PAGE_EVENTS } from "./wire.ts";

/** Repeats the page's word on consent for components' routes, whose requests carry no report. */
const CONSENT_COOKIE = "mc-consent";
/** A page cannot raise these by naming them in `track`. */
const RESERVED_TYPES: readonly string[] = ["clientcreated", ...PAGE_EVENTS, ...CLIENT_EVENTS];

const values = v.optional(v.record(v.string(), v.unknown()), {});
const text = v.optional(v.string(), "");
const reportSchema = v.object({
  type: v.picklist([...PAGE_EVENTS, ...CLIENT_EVENTS]),
  name: v.optional(v.string()),
  payload: values,
  variables: values,
  consent: v.optional(v.array(v.string()), []),
  granted: v.optional(v.array(v.string())),
  gpc: v.optional(v.boolean()),
  url: v.pipe(v.string(), v.url()),
  title: text,
  referrer: text,
  timezoneOffset: v.optional(v.number()),
  sizes: v.optional(v.array(v.number()), []),
  page: v.optional(v.record(v.string(), v.string()), {}),
});

/** The report, or what is wrong with it. */
export function readReport(body: string, { authority }: RequestFacts): EventReport | string {
  const { success, output, issues } = v.safeParse(v.pipe(v.string(), v.parseJson(), reportSchema), body);
  if (!success) {
    const field = issues[0].path?.[0]?.key;
    return field ? `the event's ${field} is not valid` : "an event must be a JSON object";
  }
  if (!output.name && (output.type === "event" || output.type === "ecommerce"))
    return "the event has no name";
  return new URL(output.url).host === authority ? output : "the event's url is not on this site";
}

/** Why a component gets nothing from this visitor, if that is so. Only an event has a report. */
export function objection(listing: Listing, facts: RequestFacts, report?: EventReport): string | undefined {
  if (!listing.ignoreGpc && (report?.gpc || facts.headers.get("sec-gpc") === "1"))
    return "Global Privacy Control";
  if (listing.consent === undefined) return undefined;
  const agreed = report?.consent ?? new Jar(facts).get(CONSENT_COOKIE)?.split(".");
  return agreed?.includes(listing.consent) ? undefined : `no consent to ${listing.consent}`;
}

export async function collect(components: Component[], report: EventReport, visit: Visit): Promise<Response> {
  const { exchange, settings, count } = visit;
  const jar = new Jar(exchange.facts, report.page);
  const reply = { fetch: [], execute: [], returned: {} };
  const answer: Answer = { report, jar, reply, preparing: [], isSent: false };
  mirrorConsent(components, answer);

  const allowed = components.filter(({ listing }) => {
    const cause = objection(listing, exchange.facts, report);
    if (cause === undefined) return true;
    jar.forget(listing.name);
    if (isFor(listing, answer)) count(exchange, [listing.name, labelOf(report), "withheld", cause]);
    return false;
  });
  const deliveries = allowed
    .filter(({ listing }) => isFor(listing, answer))
    .map((component) => {
      const run = new Run(component.listing, visit);
      return run.start(labelOf(report), async () => deliver(await component.registry(visit), run, answer));
    });
  const prepared = Promise.all(deliveries)
    // A turn of the event loop, for what a listener began and did not wait for.
    .then(() => pause(0))
    .then(() => Promise.all(answer.preparing));
  // A component that is still at work goes on after the answer, and its run counts it if it never ends.
  await withDeadline(prepared, settings.waitMs, "a component").catch(() => {});
  answer.isSent = true;

  const listen = [...new Set(allowed.flatMap(({ listing }) => attachedEvents(jar, listing)))];
  const headers = new Headers({ "cache-control": "no-store" });
  for (const cookie of jar.setCookies.values()) headers.append("set-cookie", cookie);
  return Response.json({ ...reply, page: jar.pageChanges, listen } satisfies EventReply, { headers });
}

function mirrorConsent(components: Component[], { report, jar }: Answer): void {
  const agreed = report.consent.filter((purpose) =>
    components.some(({ listing }) => listing.consent === purpose),
  );
  const value = [...new Set(agreed)].sort().join(".");
  if (value === "") jar.remove(CONSENT_COOKIE);
  else if (value !== jar.get(CONSENT_COOKIE)) jar.set(CONSENT_COOKIE, value);
}

function isFor(listing: Listing, { report: { type, granted }, jar }: Answer): boolean {
  if (type === "consent") return granted?.some((purpose) => purpose === listing.consent) ?? false;
  return !isClientEvent(type) || attachedEvents(jar, listing).includes(type);
}

const labelOf = ({ type, name }: EventReport) => (type === "consent" ? "pageview" : (name ?? type));

/** A copy for each component, since they edit what they are given. */
function eventOf(report: EventReport, { listeners }: Registry): ComponentEvent {
  const { type, name } = report;
  if (isClientEvent(type))
    return { type, payload: { event: type, [type]: [structuredClone(report.payload)] } };
  const properties = () => structuredClone({ ...report.variables, ...report.payload });
  if (type === "pageview" || type === "consent") return { type: "pageview", payload: properties() };
  // Some components read the properties from the payload itself, and others from its `ecommerce`.
  if (type === "ecommerce")
    return { type, name, payload: { ...properties(), name, ecommerce: properties() } };
  const hasOwnListener = name !== undefined && listeners.has(name) && !RESERVED_TYPES.includes(name);
  return { type: hasOwnListener ? name : type, name, payload: properties() };
}

async function deliver(registry: Registry, run: Run, answer: Answer): Promise<void> {
  const { listing } = run;
  const original = eventOf(answer.report, registry);
  const mapped = listing.mapEvent?.(original);
  if (mapped === null) return;
  const client = clientFor(run, answer);
  const dispatch = (event: ComponentEvent) =>
    Promise.all(
      (registry.listeners.get(event.type) ?? []).map(async (listener) => {
        run.label = labelOf(answer.report);
        try {
          await listener({ ...event, client });
        } catch (error) {
          run.fail(error);
        }
      }),
    );

  if (registry.listeners.has("clientcreated") && !isKnown(answer.jar, listing)) {
    remember(answer.jar, listing, []);
    await dispatch({ type: "clientcreated", payload: {} });
  }
  await dispatch(mapped ?? original);
}
