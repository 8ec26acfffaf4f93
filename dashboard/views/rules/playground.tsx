import { useEffect, useLayoutEffect } from "preact/hooks";
import type { RulesAnswer, TraceAnswer, TraceRequest } from "../../../worker/trace/wire.ts";
import { Message } from "../../components/message.tsx";
import { Notice } from "../../components/notice.tsx";
import { Loading, Panel } from "../../components/panel.tsx";
import { useAction } from "../../state/action.ts";
import { type Load, useRound } from "../../state/load.ts";
import { useStore } from "../../state/store.ts";
import { draft, edit, requestOf } from "./draft.ts";
import { EventPicker } from "./event-picker.tsx";
import { ExpressionEditor } from "./expression-editor.tsx";
import { RequestForm } from "./request-form.tsx";
import { TraceResult } from "./trace-result.tsx";

const PAUSE_MS = 350;

export function Playground({ rules }: { rules: Load<RulesAnswer> }) {
  const typed = useStore(draft);
  const request = requestOf(typed);
  const [{ data, error, busy }, send, forget] = useAction<TraceAnswer>("/trace");
  const fault = typeof request === "string" ? request : error;

  // The config may have changed since the last refresh.
  const round = useRound();

  // The last request's verdict says nothing about an event that was just picked.
  useLayoutEffect(() => typed.event && forget(), [typed.event]);
  useEffect(() => {
    if (typeof request === "string") return undefined;
    const { expression } = typed;
    const question: TraceRequest = expression.trim() ? { request, expression } : { request };
    const timer = setTimeout(() => send(question), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed, round]);

  return (
    <>
      <Panel
        title="Playground"
        hint="Nothing here changes the rules in force or reaches the origin"
        width={7}
        load={rules}
      >
        <div class="stack">
          {rules.data && (
            <ExpressionEditor
              key={JSON.stringify(rules.data.lists)}
              language={rules.data}
              value={typed.expression}
              onChange={(expression) => edit({ expression })}
            />
          )}
          <div class="row spread">
            <h3>Request</h3>
            <EventPicker />
          </div>
          <RequestForm typed={typed} />
          <p class="muted small">
            An event keeps no query, cookies or body, so only the excerpt that was scored is filled back in.
          </p>
        </div>
      </Panel>
      <Panel title="Trace" hint="It follows as you type" width={5}>
        <div aria-live="polite" aria-busy={busy}>
          {fault ? (
            <Notice tone="bad" title="This request cannot be traced.">
              <Message text={fault} />
            </Notice>
          ) : data ? (
            <TraceResult {...data} event={typed.event} />
          ) : (
            <Loading />
          )}
        </div>
      </Panel>
    </>
  );
}
