import { useState } from "preact/hooks";
import { ReadOnly } from "../../components/change.tsx";
import { Message } from "../../components/message.tsx";
import { Notice } from "../../components/notice.tsx";
import { Panel } from "../../components/panel.tsx";
import { Untrusted } from "../../components/text.tsx";
import { useAction } from "../../state/action.ts";
import { useStatus } from "../../state/status.ts";
import { count } from "../../text/format.ts";

const KINDS = {
  files: { name: "URLs", example: "https://example.com/style.css" },
  prefixes: { name: "Prefixes", example: "example.com/images/" },
  tags: { name: "Tags", example: "product-42" },
  hosts: { name: "Hosts", example: "example.com" },
  purge_everything: { name: "Everything", example: "" },
};
type Kind = keyof typeof KINDS;

const MOST_NAMED = 3;

interface PurgeAnswer {
  /** Warnings about targets that probably match nothing. */
  messages: { message: string }[];
}

interface Order {
  kind: Kind;
  targets: string[];
  soft: boolean;
}

export function Purge() {
  const [kind, setKind] = useState<Kind>("files");
  const [order, setOrder] = useState<Order>();
  const [{ data, error, busy }, send, forget] = useAction<PurgeAnswer>("/purge");
  const everything = kind === "purge_everything";
  if (useStatus().role !== "admin")
    return (
      <Panel title="Purge">
        <ReadOnly />
      </Panel>
    );

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    if (busy) return;
    const form = new FormData(event.target as HTMLFormElement);
    const lines = String(form.get("targets")).split("\n");
    const targets = lines.map((line) => line.trim()).filter(Boolean);
    const soft = form.has("soft");
    setOrder({ kind, targets, soft });
    send({ [kind]: everything || targets, soft });
  }

  return (
    <Panel title="Purge" hint="Once it answers, no tier serves the old copy">
      {/* A purge that is under way still gets its answer, which names what it was for. */}
      <form class="stack" onSubmit={submit} onInput={() => busy || forget()}>
        <fieldset class="row">
          <legend class="unseen">What to purge</legend>
          {(Object.keys(KINDS) as Kind[]).map((option) => (
            <label key={option} class="check">
              <input
                type="radio"
                name="kind"
                value={option}
                checked={option === kind}
                onChange={() => setKind(option)}
              />
              {KINDS[option].name}
            </label>
          ))}
        </fieldset>
        {everything ? (
          <label key="confirm" class="check notice warn">
            <input type="checkbox" name="confirm" required />I understand that the origin will get every
            request until the cache fills again
          </label>
        ) : (
          <label key="targets">
            {KINDS[kind].name}
            {kind === "tags" && " that the origin sent in Merlon-Cache-Tag"}, one on each line
            <textarea name="targets" rows={2} placeholder={KINDS[kind].example} spellcheck={false} required />
          </label>
        )}
        <div class="row">
          <button type="submit" class="primary" aria-disabled={busy}>
            {busy ? "Purging…" : "Purge"}
          </button>
          <label class="check">
            <input type="checkbox" name="soft" />
            Soft: mark copies stale, and keep them to revalidate
          </label>
        </div>
        <div class="stack" role="status">
          {error && (
            <Notice tone="bad" title="The purge failed.">
              <Message text={error} />
            </Notice>
          )}
          {data && order && !busy && <Outcome order={order} answer={data} />}
        </div>
      </form>
    </Panel>
  );
}

function Outcome({ order: { kind, targets, soft }, answer }: { order: Order; answer: PurgeAnswer }) {
  const more = targets.length > MOST_NAMED ? ` and ${count(targets.length - MOST_NAMED)} more` : "";
  const named = `${KINDS[kind].name}: ${targets.slice(0, MOST_NAMED).join(", ")}${more}`;
  const warnings = answer.messages.map(({ message }) => message).join(" ");
  const done = soft ? "Marked stale in every tier." : "Purged from every tier.";
  return (
    <Notice
      tone={warnings ? "warn" : "good"}
      title={warnings ? "Some of this may have purged nothing." : done}
    >
      <Untrusted text={kind === "purge_everything" ? "Everything" : named} />
      {warnings && (
        <span class="second">
          <Message text={warnings} />
        </span>
      )}
    </Notice>
  );
}
