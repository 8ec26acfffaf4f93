// The one script that a page needs for every component. It must stay under 2 KB gzip.
import {
  type ClientEvent,
  COMPONENTS_PATH,
  type EventReply,
  type EventReport,
  type ScriptSettings,
} from "../worker/components/wire.ts";

declare const SETTINGS: ScriptSettings;

type Values = Record<string, unknown>;
type Store = "sessionStorage" | "localStorage";
type Call = [method: "track" | "ecommerce" | "set" | "consent", ...args: unknown[]];

const VARIABLES = "merlon-variables";
const CONSENT = "merlon-consent";
const SETTLE_MS = 250;

const globals = window as { merlon?: Call[] | { push(call: Call): unknown }; zaraz?: unknown };
const nonce = document.currentScript?.nonce ?? "";
/** Stands in for storage where the browser forbids that. */
const unstored: Record<string, Values> = {};
const pageVariables: Values = {};
let page: EventReport["page"] = {};
let listened: string[] = [];
let referrer = document.referrer;
/** The URL of the last page view. */
let viewed: string | undefined;
let leave: () => void;
let leaving: Promise<void>;
/** A prerendered page may never be seen. */
let previous: Promise<unknown> = new Promise<unknown>((resolve) =>
  "prerendering" in document && document.prerendering
    ? document.addEventListener("prerenderingchange", resolve)
    : resolve(0),
);

function stay(): void {
  leaving = new Promise((resolve) => {
    leave = resolve;
  });
}

function read(store: Store, key: string): Values {
  try {
    return unstored[store + key] ?? JSON.parse(window[store][key]);
  } catch {
    return {};
  }
}

function write(store: Store, key: string, changes: Values): void {
  const values = { ...read(store, key), ...changes };
  try {
    const json = JSON.stringify(values);
    if (json === "{}") window[store].removeItem(key);
    else window[store][key] = json;
  } catch {
    unstored[store + key] = values;
  }
}

const choices = () => read("localStorage", CONSENT);
const agreed = () => Object.keys(choices()).filter((purpose) => choices()[purpose] === true);

/** Events go one at a time, so that each carries the cookies of the last. When the page is hidden, all go at once. */
function send(type: EventReport["type"], name?: string, payload?: Values, granted?: string[]) {
  if (!viewed && type !== "consent") view();
  // Taken now, but inside a promise, so that a payload which is not JSON never throws into the page.
  const report = (async () =>
    JSON.stringify({
      type,
      name,
      payload: payload ?? {},
      granted,
      variables: {
        ...read("localStorage", VARIABLES),
        ...read("sessionStorage", VARIABLES),
        ...pageVariables,
      },
      consent: agreed(),
      gpc: (navigator as { globalPrivacyControl?: boolean }).globalPrivacyControl,
      url: location.href,
      title: document.title,
      referrer,
      timezoneOffset: new Date().getTimezoneOffset(),
      sizes: [screen.width, screen.height, innerWidth, innerHeight],
    } satisfies Omit<EventReport, "page">))();
  previous = Promise.allSettled([report, Promise.race([previous, leaving])])
    .then(async () => post(JSON.parse(await report)))
    .catch((error) => console.warn("merlon:", error));
  return previous;
}

async function post(report: EventReport): Promise<Values> {
  // The visitor may have withdrawn consent while the event waited.
  const consent = report.consent.filter((purpose) => choices()[purpose]);
  const body = JSON.stringify({ ...report, consent, page });
  const response = await fetch(location.origin + COMPONENTS_PATH, { method: "POST", body, keepalive: true });
  if (!response.ok) throw await response.text();
  const reply: EventReply = await response.json();
  listened = reply.listen;
  for (const [name, value] of Object.entries(reply.page)) {
    if (value === null) delete page[name];
    else page[name] = value;
  }
  for (const { url, init } of reply.fetch) fetch(url, init).catch(() => {});
  // Each has an element of its own, so one that throws stops no other.
  for (const text of reply.execute)
    document.head.appendChild(Object.assign(document.createElement("script"), { nonce, text })).remove();
  return reply.returned;
}

function view(): void {
  viewed = location.href;
  send("pageview");
}

function report(type: ClientEvent, details: Values): void {
  if (listened.includes(type)) send(type, undefined, { ...details, timestamp: Date.now() });
}

/** Waits a turn, in which a router sets the new page's title. */
function navigated(): void {
  setTimeout(() => {
    report("historyChange", { url: location.href, title: document.title });
    if (!SETTINGS.softNavigations || !viewed || viewed.split("#")[0] === location.href.split("#")[0]) return;
    referrer = viewed;
    page = {};
    view();
  });
}

function setConsent(changes: Record<string, boolean>) {
  const before = agreed();
  write("localStorage", CONSENT, changes);
  return send(
    "consent",
    undefined,
    {},
    viewed ? agreed().filter((purpose) => !before.includes(purpose)) : [],
  );
}

const calls = {
  track: (name: string, properties?: Values) => send("event", name, properties),
  ecommerce: (name: string, properties?: Values) => send("ecommerce", name, properties),
  set(key: string, value: unknown, options?: { scope?: "page" | "session" | "persist" }) {
    const scope = options?.scope ?? "persist";
    write("localStorage", VARIABLES, { [key]: scope === "persist" ? value : undefined });
    write("sessionStorage", VARIABLES, { [key]: scope === "session" ? value : undefined });
    if (scope === "page") pageVariables[key] = value;
    else delete pageVariables[key];
  },
  consent: setConsent,
};

function start(queued: Call[]): void {
  const push = ([method, ...args]: Call) => (calls[method] as (...args: unknown[]) => unknown)(...args);
  const consent = { set: setConsent, get: (purpose: string) => choices()[purpose], getAll: choices };
  globals.merlon = Object.assign({ ...calls, consent }, { push });
  globals.zaraz ??= globals.merlon;
  stay();

  const on = addEventListener;
  on("visibilitychange", () => {
    if (document.hidden) leave();
    else stay();
    report("visibilityChange", { state: document.visibilityState });
  });
  on("pagehide", ({ persisted }) => {
    leave();
    report("pageHide", { persisted });
  });
  on("pageshow", ({ persisted }) => {
    if (persisted) view();
    previous.then(() => report("pageShow", { persisted }));
  });
  for (const type of ["mousedown", "mouseup"] as const)
    on(type, ({ clientX, clientY, pageX, pageY, button, altKey }) =>
      report(type, { clientX, clientY, pageX, pageY, button, altKey }),
    );
  for (const type of ["scroll", "resize"] as const) {
    let timer: number;
    on(type, () => {
      clearTimeout(timer);
      timer = setTimeout(() => report(type, { scrollX, scrollY, innerWidth, innerHeight }), SETTLE_MS);
    });
  }
  on("popstate", navigated);
  const { pushState } = history;
  history.pushState = (...args) => {
    pushState.apply(history, args);
    navigated();
  };

  queued.forEach(push);
  // Until then the page may still set its title and its variables.
  const viewOnce = () => viewed || view();
  if (document.readyState === "loading") on("DOMContentLoaded", viewOnce);
  else viewOnce();
}

// Anything with `track` is this script, loaded a second time. An element with the id "merlon" is a global too.
if (!(globals.merlon && "track" in globals.merlon))
  start(Array.isArray(globals.merlon) ? globals.merlon : []);
