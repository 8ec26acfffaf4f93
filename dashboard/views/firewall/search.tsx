import { useLayoutEffect, useRef } from "preact/hooks";
import { go, linkTo } from "../../state/place.ts";

/** Visitors send the whole line from the block page, the JSON answer, or a sentence around it. */
const REQUEST_ID = /[0-9a-z]{8,9}-[0-9a-f]{8}-[0-9a-f]{8}/;

export function RequestIdSearch({ current }: { current: string | null }) {
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (field.current) field.current.value = current ?? "";
  }, [current]);

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    const typed = field.current?.value.trim().toLowerCase() ?? "";
    go({ request_id: REQUEST_ID.exec(typed)?.[0] ?? (typed || undefined) });
  }

  return (
    <form class="search" onSubmit={submit}>
      <input
        ref={field}
        type="search"
        name="request_id"
        placeholder="Request id from a block page"
        aria-label="Request id from a block page"
        spellcheck={false}
      />
      <button type="submit">Find</button>
      {current && <a href={linkTo({ request_id: undefined })}>Show all</a>}
    </form>
  );
}
