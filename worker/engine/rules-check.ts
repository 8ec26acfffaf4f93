// Checking expressions, and showing what is wrong with them.

import type { Bindings, Wasm } from "../../wasm/pkg/engine.js";
import { lazyPattern } from "../util/memo.ts";

export type ListKind = "ip" | "asn" | "hostname" | "string" | "similar";

export interface Problem {
  message: string;
  /** What to write instead. */
  hint?: string;
  /** The span at fault, in UTF-16 units of the expression. */
  start: number;
  end: number;
}

export interface CheckOptions {
  kind: "filter" | "value";
  lists: Record<string, ListKind>;
  /** The lists that have no items. Each of the others is given one, to stand for its own. */
  empty?: readonly string[];
}

const SAMPLE_ITEMS = {
  ip: "::\0",
  asn: "0\0",
  hostname: "a\0",
  string: "a\0",
  similar: `${"0".repeat(288)}\0`,
};

/** Copies a problem out of Wasm and frees it there. */
export function takeProblem(held: Wasm.RuleProblem): Problem {
  const { message, hint, start, end } = held;
  held.free();
  return hint === undefined ? { message, start, end } : { message, hint, start, end };
}

/** Parses one expression by itself, and lets `read` ask the builder about it. */
export function withExpression<T>(
  wasm: Bindings,
  expression: string,
  { kind, lists, empty = [] }: CheckOptions,
  read: (builder: Wasm.RuleBuilder, problem: Problem | undefined) => T,
): T {
  const builder = new wasm.RuleBuilder();
  for (const [name, listKind] of Object.entries(lists))
    builder.addList(name, listKind, empty.includes(name) ? "" : SAMPLE_ITEMS[listKind]).forEach(takeProblem);
  const problem = builder.add(kind === "filter" ? 0 : undefined, expression);
  const result = read(builder, problem && takeProblem(problem));
  builder.free();
  return result;
}

/** An expression's first problem, or else the canonical names of the fields that it reads. */
export function checkExpression(
  wasm: Bindings,
  expression: string,
  options: CheckOptions,
): { problem?: Problem; fields: string[] } {
  return withExpression(wasm, expression, options, (builder, problem) =>
    problem ? { problem, fields: [] } : { fields: builder.lastFields() },
  );
}

/** Every name that a field answers to, the older `ip.geoip.*` last. */
export function describeFields(wasm: Bindings): { name: string; type: string }[] {
  const flat = wasm.ruleFields();
  return flat.flatMap((name, at) => (at % 2 === 0 ? { name, type: flat[at + 1] ?? "" } : []));
}

export function describeFunctions(wasm: Bindings): { name: string; usage: string }[] {
  const usages = ["any(condition on [*])", "all(condition on [*])", ...wasm.ruleFunctions()];
  return usages.map((usage) => ({ name: usage.slice(0, usage.indexOf("(")), usage }));
}

const CONTEXT = 40;
const LONGEST_MARK = 60;
const WIDE = lazyPattern(
  String.raw`[\p{Emoji_Presentation}\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}]`,
  "gu",
);
const MARKS = lazyPattern(String.raw`\p{M}`, "gu");

/** Controls would move the cursor, or let an expression write to the terminal. */
function printable(text: string): string {
  return text.toWellFormed().replace(/[\p{Cc}\p{Cf}]/gu, " ");
}

function columns(text: string): number {
  return [...text.replace(MARKS(), "").replace(WIDE(), "..")].length;
}

/** The line at fault with `^^^` beneath the span. A long line is cut to the span's surroundings. */
export function underline(expression: string, { start, end }: Problem): string {
  // A problem at the very end belongs to the last line with anything on it.
  const at = Math.min(start, Math.max(expression.trimEnd().length, end > start ? start : 0));
  const head = expression.slice(0, at);
  const before = head.slice(head.lastIndexOf("\n") + 1).trimStart();
  const [rest = ""] = expression.slice(at).split(/\r?\n/, 1);
  const marked = printable(rest.slice(0, Math.min(end - start, LONGEST_MARK)));
  const after = rest.slice(Math.min(end - start, LONGEST_MARK));
  const left = printable(before.length > CONTEXT ? `…${before.slice(-CONTEXT)}` : before);
  const right = printable(after.length > CONTEXT ? `${after.slice(0, CONTEXT)}…` : after);
  return `${left}${marked}${right}\n${" ".repeat(columns(left))}${"^".repeat(Math.max(1, columns(marked)))}`;
}
