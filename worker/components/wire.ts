// What the page's script and the host say to each other.

/** Events are posted here. Components' routes lie below it, and their cookies are sent nowhere else. */
export const COMPONENTS_PATH = "/_merlon/components";

/** What the browser reports once a component has called `client.attachEvent`. */
export const CLIENT_EVENTS = [
  "visibilityChange",
  "historyChange",
  "pageShow",
  "pageHide",
  "resize",
  "scroll",
  "mousedown",
  "mouseup",
] as const;
export type ClientEvent = (typeof CLIENT_EVENTS)[number];

export const PAGE_EVENTS = ["pageview", "event", "ecommerce", "consent"] as const;

export interface EventReport {
  type: (typeof PAGE_EVENTS)[number] | ClientEvent;
  name?: string | undefined;
  payload: Record<string, unknown>;
  /** What the page gave to `set`. */
  variables: Record<string, unknown>;
  /** The purposes that the visitor had agreed to when the event happened. */
  consent: string[];
  /** In a `consent` event: those just agreed to, whose components have missed this page's view. */
  granted?: string[] | undefined;
  gpc?: boolean | undefined;
  url: string;
  title: string;
  referrer: string;
  timezoneOffset?: number | undefined;
  /** The screen's width and height, then the viewport's. */
  sizes: number[];
  /** What components have set for this page alone. */
  page: Record<string, string>;
}

export interface BrowserFetch {
  url: string;
  init: Record<string, unknown>;
}

export interface EventReply {
  /** Changes to the report's `page`. Null removes a value. */
  page: Record<string, string | null>;
  listen: string[];
  fetch: BrowserFetch[];
  execute: string[];
  /** By component. */
  returned: Record<string, unknown>;
}

export interface ScriptSettings {
  softNavigations: boolean;
}
