const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const MONTH = `(?<month>${MONTHS.join("|")})`;
const TIME = "(?<hour>[01]\\d|2[0-3]):(?<minute>[0-5]\\d):(?<second>[0-5]\\d|60)";

/** The three forms of RFC 9110 section 5.6.7. `Date.parse` would also accept "0" and "foo 1". */
const FORMS = [
  `[a-z]{3}, (?<day>\\d\\d) ${MONTH} (?<year>\\d{4}) ${TIME} GMT`,
  `[a-z]{6,9}, (?<day>\\d\\d)-${MONTH}-(?<year>\\d\\d) ${TIME} GMT`,
  `[a-z]{3} ${MONTH} (?<day>[ \\d]\\d) ${TIME} (?<year>\\d{4})`,
].map((form) => new RegExp(`^${form}$`, "i"));

/** Unix milliseconds, or undefined for anything that is not an HTTP date. */
export function parseHttpDate(text: string | null): number | undefined {
  if (text === null) return undefined;
  for (const form of FORMS) {
    const parts = form.exec(text)?.groups;
    if (!parts) continue;
    const { day, month = "", year = "", hour, minute, second } = parts;
    const fullYear = year.length === 4 ? Number(year) : Number(year) + (Number(year) < 70 ? 2000 : 1900);
    const midnight = new Date(Date.UTC(fullYear, MONTHS.indexOf(month.toLowerCase()), Number(day)));
    if (midnight.getUTCDate() !== Number(day)) return undefined;
    return midnight.getTime() + (Number(hour) * 3600 + Number(minute) * 60 + Number(second)) * 1000;
  }
  return undefined;
}
