import { autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { type Diagnostic, linter } from "@codemirror/lint";
import { Prec } from "@codemirror/state";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import type { ExpressionProblem, RulesAnswer } from "../../worker/trace/wire.ts";
import { COMPLETION_KEYS, completionsOf } from "./completion.ts";
import { highlighting, theme } from "./look.ts";

export interface EditorOptions {
  language: RulesAnswer;
  check(expression: string): Promise<ExpressionProblem | undefined>;
  onChange(expression: string): void;
}

export interface Editor {
  show(expression: string): void;
  destroy(): void;
}

export function createEditor(host: HTMLElement, { language, check, onChange }: EditorOptions): Editor {
  // In a shadow root CodeMirror adopts its style sheet. Elsewhere it writes a <style>, which the CSP forbids.
  const root = host.attachShadow({ mode: "open" });
  const view = new EditorView({
    root,
    parent: root,
    extensions: [
      history(),
      closeBrackets(),
      keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
      Prec.highest(keymap.of(COMPLETION_KEYS)),
      autocompletion({ override: [completionsOf(language)], icons: false }),
      linter(({ state }) => diagnose(state.doc.toString(), check), { delay: 300 }),
      placeholder('starts_with(http.request.uri.path, "/admin/")'),
      highlighting,
      theme,
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "Expression" }),
      EditorView.updateListener.of(({ docChanged, state }) => docChanged && onChange(state.doc.toString())),
    ],
  });
  return {
    show(expression) {
      const { doc } = view.state;
      // While it has the focus it is ahead of whoever calls this.
      if (view.hasFocus || doc.toString() === expression) return;
      view.dispatch({ changes: { from: 0, to: doc.length, insert: expression } });
    },
    destroy: () => view.destroy(),
  };
}

async function diagnose(expression: string, check: EditorOptions["check"]): Promise<Diagnostic[]> {
  if (!expression.trim()) return [];
  // The trace beside the editor says so when Merlon cannot be reached.
  const problem = await check(expression).catch(() => undefined);
  if (!problem) return [];
  // An expression that ends too soon has no text at fault, so its last character is underlined.
  const from = Math.min(problem.start, expression.trimEnd().length - 1);
  const to = Math.min(Math.max(problem.end, from + 1), expression.length);
  return [
    { from, to, severity: "error", message: [problem.message, problem.hint].filter(Boolean).join("\n") },
  ];
}
