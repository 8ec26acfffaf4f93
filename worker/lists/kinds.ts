// A list's kind: the one it declares, or else what the rules compare it with, or else what its items are.
import { type Item, isPlainly, type ValueKind } from "./items.ts";

export type Kind = ValueKind | "redirect";
/** What rules look up in a list. `other` is any value that has no name here, such as a header or a port. */
export type Use = Exclude<Kind, "string" | "similar"> | keyof typeof SUBJECTS | "other";

export interface Subject {
  heading: RegExp;
  /** What every value has, and that in words. */
  shape?: [RegExp, string];
}

/** The strings that lists commonly hold. */
const SUBJECTS = {
  path: { heading: /path|ur[il]/i, shape: [/^\/|^\*\./, "a path, which starts with /"] },
  url: {
    heading: /ur[il]|referr?er/i,
    shape: [/^[\w+.-]+:\/\/|^\*\./, "a whole URL, which starts with a scheme"],
  },
  agent: { heading: /agent|^ua$/i },
  country: {
    heading: /country|^cc$|iso/i,
    shape: [/^[A-Z][A-Z1]$/, "a country's code, which is two capitals"],
  },
} satisfies Record<string, Subject>;

export const subjectOf = (use: Use | undefined) => (SUBJECTS as Record<string, Subject>)[use ?? ""];
/** Whether the use leaves the kind open. */
export const isLoose = (use: Use | undefined) => use === "other" || subjectOf(use) !== undefined;

export interface ListHints {
  kind?: Kind | undefined;
  use?: Use | undefined;
}

const STRING_LITERAL = /\br(#{0,255})"[\s\S]*?(?:"\1|$)|"[^"\\]*(?:\\[\s\S][^"\\]*)*"?/g;
const MEMBERSHIP = /in\s*\$([a-z0-9_]+(?:\.[a-z0-9_]+)*)/g;
const LONGEST_OPERAND = 80;
const OPERANDS: [Use, RegExp][] = [
  ["ip", /(?:\bip\.src|\bcidr6?\s*\([^()]*\))$/],
  ["asn", /\.asnum$/],
  ["hostname", /(?:\bhttp\.host|\blower\s*\(\s*http\.host\s*\))$/],
  ["path", /\.uri\.path$|\b(?:lower|url_decode)\(http\.request\.uri\.path\)$/],
  ["url", /\.(?:referer|full_uri)$/],
  ["agent", /\.user_agent\)?$/],
  ["country", /\.country$/],
];

/** The lists that an expression names, each with what is looked up in it. */
export function listsIn(expression: string): [name: string, use: Use][] {
  if (!expression.includes("$")) return [];
  const code = expression.replace(STRING_LITERAL, '""');
  return [...code.matchAll(MEMBERSHIP)].map(({ 1: name = "", index }) => {
    const before = code.slice(0, index).trimEnd().slice(-LONGEST_OPERAND);
    return [name, OPERANDS.find(([, operand]) => operand.test(before))?.[0] ?? "other"];
  });
}

/**
 * Undefined when the items must tell. That includes a `hostname` list that is compared with something else,
 * since configs older than the kind `string` hold paths and headers in those.
 */
export function requiredKind({ kind, use }: ListHints): Kind | undefined {
  if (!isLoose(use)) return kind ?? (use as Kind | undefined);
  return kind === "hostname" ? undefined : kind;
}

/** For a list that no rule reads, one address settles it, so that a mistyped neighbour is reported. */
export function kindOfItems(items: readonly Item[], { kind, use }: ListHints): ValueKind {
  if (kind === "hostname") return kind;
  if (items.length === 0) return use ? "string" : "ip";
  if (subjectOf(use)) return items.some((item) => String(item).startsWith("*.")) ? "hostname" : "string";
  const are = (wanted: ValueKind) => items[use ? "every" : "some"]((item) => isPlainly(wanted, String(item)));
  if (are("ip") || (!use && items.some((item) => /^\d+(\.\d+){3}/.test(String(item))))) return "ip";
  if (are("asn")) return "asn";
  const texts = items.map(String);
  const areNames =
    texts.some((text) => isPlainly("hostname", text)) && texts.every((text) => !/[\s/:]/.test(text));
  return areNames || texts.some((text) => text.startsWith("*.")) ? "hostname" : "string";
}
