import type { JsonObject } from "../loose-json.ts";
import type { Ruleset } from "./export.ts";

/** What became of a rule. One that is left out is written as a comment. */
export type Fate = "kept" | "changed" | "disabled" | "left-out";

/** A rule that was written to stand for a record of an older product. */
export interface Drafted {
  rule: JsonObject;
  record: JsonObject;
  notes: [Fate, string][];
}

/** One rule of the export, or a ruleset that has none to give, on its way into the config. */
export interface Imported {
  /** Unique among all. */
  id: string;
  /** The keys that will be written. */
  rule: JsonObject;
  /** As exported. */
  original: JsonObject;
  /** The ruleset that it came from, after those that execute it. */
  within: Ruleset[];
  fate: Fate;
  /** What differs from Cloudflare, as sentences. */
  notes: string[];
}

const SEVERITY: Fate[] = ["kept", "changed", "disabled", "left-out"];

export function note(imported: Imported, fate: Fate, text: string): void {
  const sentence = text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");
  if (!imported.notes.includes(sentence)) imported.notes.push(sentence);
  if (SEVERITY.indexOf(fate) > SEVERITY.indexOf(imported.fate)) imported.fate = fate;
}

export const isWritten = ({ fate }: Imported) => fate !== "left-out";

/** Whether it will run. */
export const isLive = ({ fate, rule }: Imported) =>
  rule.enabled !== false && (fate === "kept" || fate === "changed");

export const phaseOf = ({ within }: Imported) => within[0]?.phase;
