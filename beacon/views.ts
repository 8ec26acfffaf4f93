// The page's views, and when each is reported.
import type { BeaconSettings, ViewReport } from "../worker/analytics/views/wire.ts";
import { quietly } from "./quietly.ts";

declare const SETTINGS: BeaconSettings;

/** Phones often discard a page without a word, so each view reports once early. */
const FIRST_REPORT_AFTER_MS = 3000;
/** web-vitals settles a route's last values a little after the next route begins. */
const KEPT_VIEWS = 5;

export interface View {
  /** On the page's own clock. 0 for the page's load. */
  start: number;
  report: ViewReport;
  isSampled: boolean;
  /** The report as it was last sent. */
  sent?: string;
  firstSentAt?: number;
}

export const script = document.currentScript as HTMLScriptElement;

/** Oldest first. */
const views: View[] = [];

/** The view that began at `start`. A load, a soft navigation and a back/forward restore each begin one. */
export function viewFrom(start: number, url = location.href): View {
  const known = views.find((view) => view.start === start);
  if (known) return known;
  const id = Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => (byte & 15).toString(16)).join(
    "",
  );
  const path = new URL(url).pathname.slice(0, 500);
  const report: ViewReport = { v: 1, id, sequence: 0, age: 0, path, navigation: "", metrics: {} };
  const view = { start, report, isSampled: Math.random() < SETTINGS.sampleRate };
  views.push(view);
  if (views.length > KEPT_VIEWS) send(views.shift() as View);
  return view;
}

/** The view during which something happened. A click that starts a navigation belongs to the view that it leaves. */
export function viewAt(time: number): View | undefined {
  return views.filter(({ start }) => start < time).pop();
}

/** Call on a view's first metric. Until then the page may be a prerender that nobody will see. */
export function begin(view: View, navigation: string): void {
  view.report.navigation = navigation;
  setTimeout(sendAll, FIRST_REPORT_AFTER_MS);
}

export const sendAll = quietly(() => views.forEach(send));

function send(view: View): void {
  const { report } = view;
  const state = JSON.stringify([report.metrics, report.timings, report.errors]);
  if (!view.isSampled || !report.navigation || state === view.sent) return;
  view.sent = state;
  view.firstSentAt ??= Date.now();
  report.age = Math.max(0, Date.now() - view.firstSentAt);
  report.release =
    script.dataset.release ?? document.querySelector<HTMLMetaElement>("meta[name=release]")?.content;
  // A string goes as text/plain, which needs no preflight. The policy keeps the page's address out of Referer.
  const request = {
    method: "POST",
    body: JSON.stringify(report),
    keepalive: true,
    referrerPolicy: "origin",
  } as const;
  fetch(new URL("rum", script.src).href, request).catch(() => {});
  report.sequence++;
}
