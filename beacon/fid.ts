import { quietly } from "./quietly.ts";

/** First Input Delay, which web-vitals no longer measures. An input after the page was first hidden does not count. */
export function onFID(report: (delay: number, time: number) => void): void {
  if (!PerformanceObserver.supportedEntryTypes.includes("first-input")) return;
  const isPrerendering = document.prerendering;
  const [hidden] = performance.getEntriesByName("hidden", "visibility-state");
  let firstHidden = isPrerendering ? undefined : (hidden?.startTime ?? (document.hidden ? 0 : undefined));
  addEventListener(
    "visibilitychange",
    ({ timeStamp }) => {
      if (document.hidden) firstHidden ??= timeStamp;
    },
    true,
  );

  const observer = new PerformanceObserver(
    quietly((list) => {
      for (const { startTime, processingStart } of list.getEntries() as PerformanceEventTiming[]) {
        if (firstHidden === undefined || startTime < firstHidden)
          report(processingStart - startTime, startTime);
      }
    }),
  );
  observer.observe({ type: "first-input", buffered: true });
}
