import { type Completion, type CompletionSource, snippetCompletion } from "@codemirror/autocomplete";
import type { RulesAnswer } from "../../worker/trace/wire.ts";

export const KEYWORDS = "and or xor not eq ne lt le gt ge contains matches in wildcard strict true".split(
  " ",
);

/** Quoted and raw strings, closed or not yet. */
export const STRING = /\br(#*)"[\s\S]*?(?:"\1|$)|"(?:[^"\\]|\\.)*"?/;

export function completionsOf({ fields, functions, lists }: RulesAnswer): CompletionSource {
  const options: Completion[] = [
    ...fields.map(({ name, type }) => ({
      label: name,
      detail: type,
      boost: name.startsWith("http.") ? 1 : 0,
    })),
    ...functions.map(({ name, usage }) =>
      snippetCompletion(`${name}(#{})`, { label: name, detail: usage.replace(name, "") }),
    ),
    ...lists
      .filter(({ kind }) => kind !== "redirect")
      .map(({ name, kind, size }) => ({ label: `$${name}`, detail: `${kind} list of ${size}` })),
    ...KEYWORDS.map((label) => ({ label, boost: 2 })),
  ];
  return (context) => {
    const word = context.matchBefore(/[$a-z_][\w.]*/i);
    if ((!word && !context.explicit) || isInString(context.state.doc.toString(), context.pos)) return null;
    return { from: word?.from ?? context.pos, options, validFor: /^[$\w.]*$/ };
  };
}

/** A space is added so that a string which is still open reaches past the end. */
function isInString(text: string, position: number): boolean {
  const strings = [...`${text} `.matchAll(new RegExp(STRING, "g"))];
  return strings.some(({ index, 0: found }) => index < position && position < index + found.length);
}
