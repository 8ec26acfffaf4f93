/** A spreadsheet runs a cell that starts with one of these, even after white space or in their full-width forms. */
const FORMULA = /^(?:[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])/;

/**
 * RFC 4180 text in which text stays text: a would-be formula gets a leading apostrophe. Null is an empty cell.
 * The byte-order mark makes Excel read it as UTF-8.
 */
export function toCsv(rows: readonly (readonly (string | number | null | undefined)[])[]): string {
  return `\uFEFF${rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("")}`;
}

function cell(value: string | number | null | undefined): string {
  if (typeof value !== "string") return String(value ?? "");
  // Where the list separator is a semicolon or a tab, a cell can also begin after one of those, quotes or not.
  const text = value.replace(/(?<=[;\t\r\n])(?=[ "]{0,8}[=+\-@])/g, "'");
  const safe = FORMULA.test(text) ? `'${text}` : text;
  return /[",;\s]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}
