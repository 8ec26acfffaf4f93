import { useState } from "preact/hooks";
import { Message } from "../../components/message.tsx";
import { Notice } from "../../components/notice.tsx";
import { Panel } from "../../components/panel.tsx";
import { useAction } from "../../state/action.ts";

const KINDS = {
  files: { name: "URLs", example: "https://example.com/style.css" },
  prefixes: { name: "Prefixes", example: "example.com/images/" },
  tags: { name: "Tags", example: "product-42" },
  hosts: { name: "Hosts", example: "example.com" },
  purge_everything: { name: "Everything", example: "" },
};
type Kind = keyof typeof KINDS;

export function Purge() {
  const [kind, setKind] = useState<Kind>("files");
  const [{ data, error, busy }, send] = useAction("/purge");
  const everything = kind === "purge_everything";

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    const lines = String(form.get("targets")).split("\n");
    const targets = lines.map((line) => line.trim()).filter(Boolean);
    send({ [kind]: everything || targets, soft: form.has("soft") });
  }

  return (
    <Panel title="Purge" hint="Once it answers, no tier serves the old copy">
      <form class="stack" onSubmit={submit}>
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
            {KINDS[kind].name}, one on each line
            <textarea name="targets" rows={2} placeholder={KINDS[kind].example} spellcheck={false} required />
          </label>
        )}
        <div class="row">
          <button type="submit" class="primary" disabled={busy}>
            {busy ? "Purging…" : "Purge"}
          </button>
          <label class="check">
            <input type="checkbox" name="soft" />
            Soft: mark copies stale, and keep them to revalidate
          </label>
        </div>
        <div role="status">
          {error && (
            <Notice tone="bad" title="The purge failed.">
              <Message text={error} />
            </Notice>
          )}
          {data !== undefined && !busy && <Notice tone="good">Purged from every tier.</Notice>}
        </div>
      </form>
    </Panel>
  );
}
