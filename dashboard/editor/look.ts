import { Decoration, EditorView, MatchDecorator, ViewPlugin, type ViewUpdate } from "@codemirror/view";
import { KEYWORDS, STRING } from "./completion.ts";

const tokens = new MatchDecorator({
  regexp: new RegExp(`${STRING.source}|[$\\w][\\w.:/]*`, "g"),
  decoration([token]) {
    if (token.includes('"')) return Decoration.mark({ class: "string" });
    if (KEYWORDS.includes(token)) return Decoration.mark({ class: "keyword" });
    return /^[$\d]/.test(token) ? Decoration.mark({ class: "constant" }) : null;
  },
});

export const highlighting = ViewPlugin.define(
  (view) => ({
    marks: tokens.createDeco(view),
    update(update: ViewUpdate) {
      this.marks = tokens.updateDeco(update, this.marks);
    },
  }),
  { decorations: ({ marks }) => marks },
);

/** The page's own colours, which reach into the shadow root as variables. */
export const theme = EditorView.theme({
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6" },
  ".cm-content": { minHeight: "88px", padding: "8px 4px", caretColor: "var(--ink)" },
  ".cm-placeholder": { color: "var(--faint)" },
  ".string": { color: "var(--accent)" },
  ".keyword": { color: "var(--keyword)" },
  ".constant": { color: "var(--warn)" },
  // The built-in underline is a data: image, which the CSP forbids.
  ".cm-lintRange.cm-lintRange-error": {
    backgroundImage: "none",
    textDecoration: "underline wavy var(--bad)",
    textDecorationSkipInk: "none",
    textUnderlineOffset: "3px",
  },
  ".cm-tooltip": {
    overflow: "hidden",
    border: "1px solid var(--edge)",
    borderRadius: "8px",
    background: "var(--card)",
    boxShadow: "var(--shadow)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--mono)", maxHeight: "15em" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "4px 10px" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--tint)", color: "var(--ink)" },
  ".cm-completionMatchedText": { textDecoration: "none", color: "var(--accent)", fontWeight: "600" },
  ".cm-completionDetail": { color: "var(--muted)", fontStyle: "normal" },
});
