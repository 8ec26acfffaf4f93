import { withoutQuery } from "./attribution.ts";
import { quietly } from "./quietly.ts";
import { viewAt } from "./views.ts";

const MAX_ERRORS_PER_VIEW = 5;
/** The collector knows more noise. This is the kind that repeats enough to use up a view's share. */
const NOISE = /ResizeObserver loop|^Script error/;

export function watchErrors(): void {
  addEventListener(
    "error",
    quietly(({ message, filename, lineno, colno }) =>
      note(message, `${withoutQuery(filename)}:${lineno}:${colno}`),
    ),
  );
  addEventListener(
    "unhandledrejection",
    quietly(({ reason }) => {
      const [, url, position] = /(https?:\S+?)(:\d+:\d+)\)?$/m.exec(reason?.stack) ?? [];
      note(`Unhandled rejection: ${reason}`, url ? withoutQuery(url) + position : "");
    }),
  );
}

function note(text: string, location: string): void {
  const report = viewAt(performance.now())?.report;
  if (!report || NOISE.test(text)) return;
  const message = text.slice(0, 300);
  report.errors ??= [];
  const isNew = report.errors.every((error) => error.message !== message || error.location !== location);
  if (isNew && report.errors.length < MAX_ERRORS_PER_VIEW) report.errors.push({ message, location });
}
