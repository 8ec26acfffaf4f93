// Writes merlon.toml from text that strangers chose. Whatever that text holds, it stays one string, in plain ASCII.

/** What to paste into merlon.toml, and what to know first. */
export interface Advice {
  effect: string;
  toml?: string;
  /** Where in the file it goes. Default: at the end. */
  where?: string;
  cautions: string[];
}

const hex = (value: number, digits: number) => value.toString(16).padStart(digits, "0");

/** A string of the Rules language. */
function quoted(text: string): string {
  const escaped = [...new TextEncoder().encode(text)].map((byte) => {
    const character = String.fromCharCode(byte);
    if (character === '"' || character === "\\") return `\\${character}`;
    return byte < 0x20 || byte > 0x7e ? `\\x${hex(byte, 2)}` : character;
  });
  return `"${escaped.join("")}"`;
}

export function tomlString(text: string): string {
  if (text.includes('"') && /^[\x20-\x26\x28-\x7e]*$/.test(text)) return `'${text}'`;
  const escaped = text
    .toWellFormed()
    .replace(/["\\]/g, "\\$&")
    .replace(/[^\x20-\x7e]/gu, (found) => `\\U${hex(found.codePointAt(0) ?? 0, 8)}`);
  return `"${escaped}"`;
}

/** The store marks a value that it cut so. No host, method or normalised path holds this character. */
const CUT = "…";

export function isValue(field: string, value: string): string {
  return value.endsWith(CUT)
    ? `starts_with(${field}, ${quoted(value.slice(0, -CUT.length))})`
    : `${field} eq ${quoted(value)}`;
}

export const isPath = (path: string) => isValue("http.request.uri.path", path);

export function cutCautions(values: Record<string, string>): string[] {
  return Object.entries(values)
    .filter(([, value]) => value.endsWith(CUT))
    .map(([name]) => `Only the start of the ${name} was kept, so this covers every ${name} that starts so.`);
}

/** A `[[rules]]` table. It has no id, since pasting one twice would then stop Merlon from starting. */
export function ruleToml(
  description: string,
  expression: string,
  action: string,
  parameters: string[],
): string {
  return [
    "[[rules]]",
    `description = ${tomlString(description)}`,
    `expression = ${tomlString(expression)}`,
    `action = "${action}"`,
    ...parameters.map((parameter) => `action_parameters.${parameter}`),
    "",
  ].join("\n");
}
