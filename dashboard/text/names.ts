import type { Dimension } from "../../worker/analytics/wire.ts";
import { ATTACK_NAMES } from "../../worker/engine/attacks.ts";

const DIMENSION_NAMES: { [Name in Dimension]?: string } = {
  cache: "Cache status",
  content_type: "Content type",
  tier: "Served by",
  backend: "Server",
};

const VALUE_NAMES: { [Name in Dimension]?: Map<string, string> } = {
  attack: new Map(Object.entries(ATTACK_NAMES)),
  tier: new Map([
    ["memory", "Edge memory"],
    ["local", "Edge cache"],
    ["upper", "Upper tier"],
    ["origin", "Origin"],
    ["failed", "Origin failed"],
    ["", "Merlon itself"],
  ]),
};

const URL_DIMENSIONS: Dimension[] = ["path", "resource", "location"];

const countries = new Intl.DisplayNames("en", { type: "region" });

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export const dimensionName = (dimension: Dimension): string =>
  DIMENSION_NAMES[dimension] ?? capitalised(dimension);

/** Decodes letters beyond ASCII. Other escapes stay, since `%2F` is not `/`, and so do those that would be unseen. */
export const decoded = (url: string): string =>
  url.replace(/%[c-f][\da-f](?:%[89ab][\da-f])+/gi, (escapes) => {
    const bytes = Uint8Array.from(escapes.slice(1).split("%"), (hex) => Number.parseInt(hex, 16));
    const letter = new TextDecoder().decode(bytes);
    return /^[^\p{C}\p{Z}\ufffd]$/u.test(letter) ? letter : escapes;
  });

export function valueName(dimension: Dimension, value: string): string {
  if (dimension === "country" && /^[A-Z]{2}$/.test(value)) return countries.of(value) ?? value;
  if (URL_DIMENSIONS.includes(dimension) && value) return decoded(value);
  const blank = dimension === "country" || dimension === "network" ? "(unknown)" : "(none)";
  return VALUE_NAMES[dimension]?.get(value) ?? (value || blank);
}

/** Spells out control characters, with which a visitor could hide or reverse the text around their own. */
export const visible = (text: string): string =>
  text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (found) => `\\u{${found.codePointAt(0)?.toString(16)}}`);
