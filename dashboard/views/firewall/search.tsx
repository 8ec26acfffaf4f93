import { go, linkTo } from "../../state/place.ts";

export function RequestIdSearch({ current }: { current: string | null }) {
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    const typed = String(new FormData(event.target as HTMLFormElement).get("request_id"));
    go({ request_id: typed.trim().toLowerCase() || undefined });
  }

  return (
    <form class="search" onSubmit={submit}>
      <input
        key={current}
        type="search"
        name="request_id"
        defaultValue={current ?? ""}
        placeholder="Request id from a block page"
        aria-label="Request id from a block page"
        spellcheck={false}
      />
      <button type="submit">Find</button>
      {current && <a href={linkTo({ request_id: undefined })}>Show all</a>}
    </form>
  );
}
