export type Format = (value: number) => string;

const digits = (most: number, options?: Intl.NumberFormatOptions): Format =>
  new Intl.NumberFormat("en", { maximumSignificantDigits: most, ...options }).format;

const threeDigits = digits(3);
const compact = digits(3, { notation: "compact" });

export const count: Format = (value) =>
  value < 1e6 ? Math.round(value).toLocaleString("en") : compact(value);

export const percent: Format = (share) => {
  if (share > 0 && share < 0.001) return "<0.1%";
  return share < 1 && share > 0.999 ? ">99.9%" : `${Number((share * 100).toFixed(1))}%`;
};

const scaled =
  (units: string[]): Format =>
  (value) => {
    let power = 0;
    while (power < units.length - 1 && value >= 999.5 * 1000 ** power) power++;
    return `${threeDigits(value / 1000 ** power)} ${units[power]}`;
  };

export const bytes = scaled(["B", "kB", "MB", "GB", "TB"]);
export const bandwidth = scaled(["bit/s", "kbit/s", "Mbit/s", "Gbit/s"]);

export const duration: Format = (ms) =>
  ms >= 999.5 ? `${threeDigits(ms / 1000)} s` : `${Number(ms.toFixed(ms < 10 ? 1 : 0))} ms`;

export const layoutShift: Format = (value) => String(Number(value.toFixed(3)));

/** What was not measured is never shown as 0. */
export const orDash = (format: Format, value: number | null | undefined): string =>
  value === null || value === undefined ? "–" : format(value);

export const shareOf = (part: number, whole: number): number | null => (whole > 0 ? part / whole : null);

export const counted = (value: number, noun: string): string =>
  `${count(value)} ${noun}${Math.round(value) === 1 ? "" : "s"}`;

const DATE = { month: "short", day: "numeric" } as const;
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
const timeFormat = (options: Intl.DateTimeFormatOptions): Format =>
  new Intl.DateTimeFormat("en", options).format;

export const clock = timeFormat(CLOCK);
export const date = timeFormat(DATE);
/** The store's days are those of UTC. */
export const utcDate = timeFormat({ ...DATE, timeZone: "UTC" });
export const dateAndClock = timeFormat({ ...DATE, ...CLOCK });
export const instant = timeFormat({ ...DATE, ...CLOCK, second: "2-digit" });
export const isoTime: Format = (time) => new Date(time).toISOString();
