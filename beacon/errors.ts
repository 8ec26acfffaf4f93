import { withoutQuery } from "./attribution.ts";
import { quietly } from "./quietly.ts";
import { viewAt } from "./views.ts";

const MAX_ERRORS_PER_VIEW = 5;
/** The collector knows more noise. This is the kind that repeats enough to use up a view's share. */
const NOISE = /ResizeObserver loop|^Script error/;
/** What browsers make of a thrown object that is not an Error. */
const NO_TEXT = /\[object \w+]|#<\w+>/;

export function watchErrors(): void {
  addEventListener(
    "error",
    quietly(({ message, error, filename, lineno, colno }) =>
      note(
        NO_TEXT.test(message) ? `Uncaught ${describe(error)}` : message,
        `${withoutQuery(filename)}:${lineno}:${colno}`,
      ),
    ),
  );
  addEventListener(
    "unhandledrejection",
    quietly(({ reason }) => {
      const [, url, position] = /(https?:\S+?)(:\d+:\d+)\)?$/m.exec(reason?.stack) ?? [];
      note(`Unhandled rejection: ${describe(reason)}`, url ? withoutQuery(url) + position : "");
    }),
  );
}

/** Anything can be thrown. Of an object, only what names the fault is sent, since the rest may be a visitor's data. */
function describe(thrown: unknown): string {
  if (thrown instanceof Error || Object(thrown) !== thrown) return String(thrown);
  const fields = thrown as Record<string, unknown>;
  const named = ["name", "type", "code", "status", "statusText", "error", "message"]
    .map((key) => fields[key])
    .filter((value) => value && Object(value) !== value);
  return named.join(" ") || `an object with the keys ${Object.keys(fields).join(", ") || "(none)"}`;
}

function note(text: string, location: string): void {
  const report = viewAt(performance.now())?.report;
  if (!report || NOISE.test(text)) return;
  const message = text.slice(0, 300);
  report.errors ??= [];
  const isNew = report.errors.every((error) => error.message !== message || error.location !== location);
  if (isNew && report.errors.length < MAX_ERRORS_PER_VIEW) report.errors.push({ message, location });
}
