import { type Draft, edit } from "./draft.ts";

export function RequestForm({ typed }: { typed: Draft }) {
  const bound = (name: Exclude<keyof Draft, "event">) => ({
    name,
    value: typed[name],
    spellcheck: false,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      edit({ [name]: currentTarget.value, event: undefined }),
  });
  return (
    <div class="request">
      <label class="narrow">
        Method
        <input {...bound("method")} />
      </label>
      <label class="wide">
        URL or path
        <input {...bound("url")} />
      </label>
      <label>
        Headers
        <textarea {...bound("headers")} rows={4} placeholder="Cookie: session=1" />
      </label>
      <label>
        Body
        <textarea {...bound("body")} rows={4} />
      </label>
      <label>
        Client address
        <input {...bound("ip")} placeholder="Optional" />
      </label>
      <label>
        Country
        <input {...bound("country")} placeholder="Such as DE" maxLength={2} />
      </label>
    </div>
  );
}
