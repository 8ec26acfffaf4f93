import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { RulesAnswer } from "../../../worker/trace/wire.ts";
import { ownAddressCaution } from "../../advice/ban.ts";
import { DURATIONS, Problems } from "../../components/change.tsx";
import { Notice } from "../../components/notice.tsx";
import { Panel } from "../../components/panel.tsx";
import { Untrusted } from "../../components/text.tsx";
import { type Call, useChange } from "../../state/live.ts";
import { useApi } from "../../state/load.ts";
import { useStatus } from "../../state/status.ts";
import { describe } from "./describe.ts";

interface Kind {
  /** Whether the change must end by itself. */
  ends?: boolean;
  Fields(): ComponentChildren;
  call(field: (name: string) => string): Call;
}

const linesOf = (text: string) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

const KINDS = {
  Ban: {
    ends: true,
    Fields: BanFields,
    call: (field) => ["POST", "/bans", { address: field("address") }],
  },
  "List entries": {
    Fields: ListFields,
    call: (field) => [
      "POST",
      `/lists/${encodeURIComponent(field("list"))}`,
      { [field("way")]: linesOf(field("items")) },
    ],
  },
  Rule: {
    Fields: () => (
      <>
        <Lines label="Expression" name="expression" example='http.user_agent contains "BadBot"' />
        <Select label="Action" name="action" options={["block", "managed_challenge", "log"]} />
      </>
    ),
    call: (field) => ["POST", "/rules", { expression: field("expression"), action: field("action") }],
  },
  Exception: {
    Fields: () => (
      <>
        <Lines
          label="Fields that the attack score leaves out, one on each line"
          name="fields"
          example="form.content"
        />
        <Lines label="Where" name="expression" example='http.request.uri.path eq "/posts"' />
      </>
    ),
    call: (field) => [
      "POST",
      "/exceptions",
      { expression: field("expression"), fields: linesOf(field("fields")) },
    ],
  },
  Mode: {
    Fields: () => <Select label="Mode" name="mode" options={["observe", "enforce", "bypass"]} />,
    call: (field) => ["PUT", "/mode", { mode: field("mode") }],
  },
  "Under attack": {
    ends: true,
    Fields: () => (
      <p class="whole">
        Every visitor but verified bots must pass a challenge. Apps and webhooks cannot, unless a{" "}
        <code>skip</code> rule lets them by.
      </p>
    ),
    call: () => ["PUT", "/under-attack", {}],
  },
} satisfies Record<string, Kind>;
type KindName = keyof typeof KINDS;

export function ChangeForm() {
  const [name, setName] = useState<KindName>("Ban");
  const [outcome, send, forget] = useChange();
  const kind: Kind = KINDS[name];
  const made = outcome.answer?.change;

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    const field = (key: string) => String(form.get(key) ?? "").trim();
    const [method, route, body] = kind.call(field);
    send([
      method,
      route,
      { ...body, seconds: Number(field("seconds")) || undefined, reason: field("reason") },
    ]);
  }

  return (
    <Panel title="Make a change" hint="It needs no deploy, outlives one, and can be undone below">
      <form class="stack" onSubmit={submit} onInput={forget}>
        <fieldset class="row">
          <legend class="unseen">What to change</legend>
          {(Object.keys(KINDS) as KindName[]).map((option) => (
            <label key={option} class="check">
              <input
                type="radio"
                name="kind"
                value={option}
                checked={option === name}
                onInput={() => setName(option)}
              />
              {option}
            </label>
          ))}
        </fieldset>
        <div key={name} class="fields">
          <kind.Fields />
          <label>
            For
            <select name="seconds">
              {!kind.ends && <option value="">Until undone</option>}
              {Object.entries(DURATIONS).map(([words, seconds]) => (
                <option key={words} value={seconds} selected={Boolean(kind.ends) && words === "1 hour"}>
                  {words}
                </option>
              ))}
            </select>
          </label>
          <label>
            Reason
            <input name="reason" maxLength={200} placeholder="Optional" />
          </label>
        </div>
        <div>
          <button type="submit" class="primary" aria-disabled={outcome.busy ?? false}>
            Make the change
          </button>
        </div>
        <div class="stack" role="status">
          {outcome.answer && (
            <Notice tone={made ? "good" : "warn"} title={made ? "Done." : "Nothing changed."}>
              {made && <Untrusted text={describe(made).join(": ")} />}
            </Notice>
          )}
          <Problems outcome={outcome} />
        </div>
      </form>
    </Panel>
  );
}

function BanFields() {
  const [typed, setTyped] = useState("");
  const caution = ownAddressCaution(typed.trim(), useStatus().address);
  return (
    <>
      <label>
        Address or range
        <input
          name="address"
          placeholder="198.51.100.0/24"
          spellcheck={false}
          required
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        />
      </label>
      {caution && (
        <label class="check notice warn whole last">
          <input type="checkbox" name="confirm" required />
          {caution}
        </label>
      )}
    </>
  );
}

function ListFields() {
  const lists = useApi<RulesAnswer>("/rules").data?.lists;
  return (
    <>
      <Lines label="Entries, one on each line" name="items" example="203.0.113.7" />
      <Select label="List" name="list" options={lists?.map(({ name }) => name) ?? []} />
      <Select label="Change" name="way" options={["add", "remove"]} />
      {lists?.length === 0 && (
        <p class="whole last">
          There are no lists. Declare one under <code>[lists]</code> in merlon.toml first.
        </p>
      )}
    </>
  );
}

function Lines({ label, name, example }: { label: string; name: string; example: string }) {
  return (
    <label class="whole">
      {label}
      <textarea name={name} rows={2} placeholder={example} spellcheck={false} required />
    </label>
  );
}

function Select({ label, name, options }: { label: string; name: string; options: string[] }) {
  return (
    <label>
      {label}
      <select name={name} required>
        {options.map((option) => (
          <option key={option}>{option}</option>
        ))}
      </select>
    </label>
  );
}
