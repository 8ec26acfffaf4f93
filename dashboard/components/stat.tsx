import type { Load } from "../state/load.ts";
import { scopeNote } from "./panel.tsx";

interface Props<T> {
  title: string;
  load: Load<T>;
  read: (data: T) => [figure: string, note: string];
}

/** One headline figure. */
export function Stat<T extends object>({ title, load: { data, error, busy }, read }: Props<T>) {
  const [figure, note] = error ? ["–", "Could not be loaded"] : data ? read(data) : ["–", "Loading…"];
  return (
    <section class="card stat" aria-label={title} aria-busy={busy}>
      <h2>{title}</h2>
      <p class="figure">{figure}</p>
      <p class="muted">{note}</p>
      {data && !error && <p class="scope">{scopeNote(data)}</p>}
    </section>
  );
}
