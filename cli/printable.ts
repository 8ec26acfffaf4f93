// Text from a log, an export or a request was written by strangers, and must not command the terminal.

// Kept from the start, since an owner's hooks have console.log sent to standard error.
const print = console.log;

/** Controls, and the marks that reorder text or break a line. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029\ufeff]/gu;

/** Spells each such character as JSON and TOML do. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** A command's report, in which only the ends of these lines break a line. */
export function printLines(lines: readonly string[]): void {
  print(lines.map(printable).join("\n"));
}

/** JSON on one line. By itself it would leave C1 controls as they are. */
export function printJson(value: unknown): void {
  printLines([JSON.stringify(value)]);
}

export function shortened(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 3)}...` : text;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** The first ten names, and how many more there are. */
export function someOf(names: readonly string[]): string {
  return names.slice(0, 10).join(", ") + (names.length > 10 ? ` and ${names.length - 10} more` : "");
}
