// The `client` of an event: what a component learns of the visitor, and what it may ask of the browser.
import type { Client, Permission } from "@managed-components/types";
import { type Jar, nameOf } from "./jar.ts";
import { isClientEvent } from "./manager.ts";
import type { Listing } from "./options.ts";
import type { Run } from "./run.ts";
import type { EventReply, EventReport } from "./wire.ts";

const MAX_REPLY_LENGTH = 256 * 1024;
/** What only a browser's `fetch` understands. */
const BROWSER_OPTIONS = ["mode", "credentials", "keepalive", "cache", "redirect", "referrerPolicy"];
/** Begins the host's note about a component, which goes on with the client events that it has attached. */
const KNOWN = "known";

/** The answer to one event, which all of its components add to. */
export interface Answer {
  report: EventReport;
  jar: Jar;
  reply: Pick<EventReply, "fetch" | "execute" | "returned">;
  /** What must be done before it can be sent. */
  preparing: Promise<unknown>[];
  isSent: boolean;
}

export const isKnown = (jar: Jar, { name }: Listing) => jar.get(nameOf(name)) !== undefined;

export const attachedEvents = (jar: Jar, { name }: Listing): string[] =>
  jar.get(nameOf(name))?.split("-").filter(isClientEvent) ?? [];

/** A component that may set no cookies has its events attached for this page alone. */
export function remember(jar: Jar, { name, permissions }: Listing, events: string[]): void {
  const scope = permissions?.includes("access_client_kv") ? "infinite" : "page";
  jar.set(nameOf(name), [KNOWN, ...new Set(events)].join("-"), { scope });
}

export function clientFor(run: Run, answer: Answer): Client {
  const { listing } = run;
  const { facts } = run.visit.exchange;
  const { report, jar, reply } = answer;
  const [screenWidth, screenHeight, viewportWidth, viewportHeight] = report.sizes;
  let length = 0;

  const isInTime = (call: string) =>
    !answer.isSent || run.fail(`${call} came after the event was answered; see waitMs`);
  const may = (permission: Permission, call: string) => run.allows(permission, call) && isInTime(call);

  function hasRoom(text: string): boolean {
    length += text.length;
    return length <= MAX_REPLY_LENGTH || run.fail("it sent the browser over 256 KB for one event");
  }

  async function askBrowser(resource: string, settings: RequestInit): Promise<void> {
    const { method, headers, body } = settings;
    const asked = new Request(new URL(resource, report.url), { method, headers, body });
    const request = await run.intercept(asked, "browser");
    if (request instanceof Response) return;
    const init = {
      ...Object.fromEntries(Object.entries(settings).filter(([name]) => BROWSER_OPTIONS.includes(name))),
      method: request.method,
      headers: Object.fromEntries(request.headers),
      body: request.body ? await request.text() : undefined,
    };
    if (isInTime("client.fetch") && hasRoom(request.url + JSON.stringify(init)))
      reply.fetch.push({ url: request.url, init });
  }

  return {
    emitter: "browser",
    userAgent: facts.headers.get("user-agent") ?? "",
    language: facts.headers.get("accept-language") ?? "",
    referer: report.referrer,
    ip: listing.withholdIp ? "" : (facts.clientIp ?? ""),
    title: report.title,
    // Vendors refuse events from the future, and a browser's clock may be anywhere.
    timestamp: facts.now,
    url: new URL(report.url),
    timezoneOffset: report.timezoneOffset,
    screenWidth,
    screenHeight,
    viewportWidth,
    viewportHeight,

    get(key, tool = listing.name) {
      const isAllowed =
        tool === listing.name
          ? run.allows("access_client_kv", "client.get")
          : run.allows("access_extended_client_kv", "client.get of another component's key");
      return isAllowed ? jar.get(nameOf(tool, key)) : undefined;
    },

    set(key, value, options) {
      if (!may("access_client_kv", "client.set")) return false;
      const name = nameOf(listing.name, key);
      if (value === undefined || value === null) jar.remove(name);
      else if (jar.fits(listing.name, name, String(value))) jar.set(name, String(value), options ?? {});
      else return run.fail("client.set: a component may keep 32 values, of 4,000 bytes in all");
      return true;
    },

    fetch(resource, settings) {
      if (!may("client_network_requests", "client.fetch")) return false;
      answer.preparing.push(run.keep(askBrowser(resource, settings ?? {}).catch((error) => run.fail(error))));
      return true;
    },

    execute(code) {
      if (!may("execute_unsafe_scripts", "client.execute") || !hasRoom(String(code))) return false;
      reply.execute.push(String(code));
      return true;
    },

    return(value) {
      // Copied now, so that a value which JSON cannot hold fails this component and not the whole answer.
      const json = JSON.stringify(value) ?? "null";
      if (isInTime("client.return") && hasRoom(json)) reply.returned[listing.name] = JSON.parse(json);
    },

    attachEvent(type) {
      if (!isClientEvent(type)) return void run.deny(`the client event ${type} is not supported`);
      const attached = attachedEvents(jar, listing);
      if (!attached.includes(type) && isInTime("client.attachEvent"))
        remember(jar, listing, [...attached, type]);
    },

    detachEvent(type) {
      const attached = attachedEvents(jar, listing);
      const others = attached.filter((other) => other !== type);
      if (attached.includes(type) && isInTime("client.detachEvent")) remember(jar, listing, others);
    },
  };
}
