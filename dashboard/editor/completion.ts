import {
  acceptCompletion,
  type Completion,
  type CompletionSource,
  closeCompletion,
  insertBracket,
  insertCompletionText,
  selectedCompletion,
} from "@codemirror/autocomplete";
import { insertNewlineAndIndent } from "@codemirror/commands";
import type { EditorView, KeyBinding } from "@codemirror/view";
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
    ...functions.map(({ name, usage }) => ({
      label: name,
      detail: usage.replace(name, ""),
      apply: startCall,
    })),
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

/** The bracket goes in as if typed, so that typing its partner steps over the one that was added. */
function startCall(view: EditorView, { label }: Completion, from: number, to: number): void {
  view.dispatch(insertCompletionText(view.state, label, from, to));
  const { head } = view.state.selection.main;
  if (view.state.sliceDoc(head, head + 1) === "(") view.dispatch({ selection: { anchor: head + 1 } });
  else view.dispatch(insertBracket(view.state, "(") ?? view.state.update(view.state.replaceSelection("(")));
}

/** After a word that is already whole, such as `or`, there is nothing to accept, and Enter means a new line. */
function endLineAfterWholeWord(view: EditorView): boolean {
  const chosen = selectedCompletion(view.state);
  const [word] = /[$\w.]*$/.exec(view.state.sliceDoc(0, view.state.selection.main.head)) ?? [];
  if (!chosen || chosen.apply || chosen.label !== word) return false;
  closeCompletion(view);
  return insertNewlineAndIndent(view);
}

/** With no list open, Tab still leaves the editor. */
export const COMPLETION_KEYS: KeyBinding[] = [
  { key: "Enter", run: endLineAfterWholeWord },
  { key: "Tab", run: acceptCompletion },
];

/** A space is added so that a string which is still open reaches past the end. */
function isInString(text: string, position: number): boolean {
  const strings = [...`${text} `.matchAll(new RegExp(STRING, "g"))];
  return strings.some(({ index, 0: found }) => index < position && position < index + found.length);
}
