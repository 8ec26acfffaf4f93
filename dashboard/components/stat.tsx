import type { Answer } from "../../worker/analytics/wire.ts";
import type { Load } from "../state/load.ts";
import { useStatus } from "../state/status.ts";
import { scopeNote } from "./panel.tsx";

interface Props<T> {
  title: string;
  load: Load<T>;
  read: (data: T) => [figure: string, note: string];
}

/** One headline figure. */
export function Stat<T extends object>({ title, load: { data, error, busy }, read }: Props<T>) {
  const isUnrecorded =
    !useStatus().analytics.enabled && (data as Partial<Answer> | undefined)?.total?.count === 0;
  const missing = error ? "Could not be loaded" : isUnrecorded ? "Not recorded" : "Loading…";
  const [figure, note] = data && !error && !isUnrecorded ? read(data) : ["–", missing];
  return (
    <section class="card stat" aria-label={title} aria-busy={busy}>
      <h2>{title}</h2>
      <p class="figure">{figure}</p>
      <p class="muted">{note}</p>
      {data && !error && <p class="scope">{scopeNote(data)}</p>}
    </section>
  );
}
