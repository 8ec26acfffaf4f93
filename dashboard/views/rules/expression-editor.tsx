import { useEffect, useRef, useState } from "preact/hooks";
import type { CheckAnswer, RulesAnswer } from "../../../worker/trace/wire.ts";
import { Notice } from "../../components/notice.tsx";
import type { Editor } from "../../editor/editor.ts";
import { callApi } from "../../state/api.ts";

/** CodeMirror is larger than all the rest, so it is a file of its own. */
const loadEditor = (): Promise<typeof import("../../editor/editor.ts")> =>
  import(new URL("dashboard-editor.js", import.meta.url).href);

const check = async (expression: string) =>
  (await callApi<CheckAnswer>("/rules/check", { expression })).problem;

interface Props {
  language: RulesAnswer;
  value: string;
  onChange(value: string): void;
}

export function ExpressionEditor({ language, value, onChange }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const [editor, setEditor] = useState<Editor | "failed">();

  useEffect(() => {
    loadEditor().then(
      ({ createEditor }) =>
        host.current && setEditor(createEditor(host.current, { language, check, onChange })),
      () => setEditor("failed"),
    );
  }, []);
  useEffect(() => (typeof editor === "object" ? editor.destroy : undefined), [editor]);
  useEffect(() => {
    if (typeof editor === "object") editor.show(value);
  }, [editor, value]);

  if (editor === "failed")
    return <Notice tone="bad">The editor did not load. Reload the page to try again.</Notice>;
  return (
    <div class="stack tight">
      <div class="row spread">
        <h3>Expression</h3>
        <span class="muted small">Ctrl+Space lists fields and functions</span>
      </div>
      <div class="editor" ref={host} />
    </div>
  );
}
