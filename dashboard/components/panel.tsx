import type { ComponentChildren } from "preact";
import type { Dimension, Scope } from "../../worker/analytics/wire.ts";
import { type Load, refresh } from "../state/load.ts";
import { useFilters } from "../state/selection.ts";
import { dimensionName } from "../text/names.ts";
import { Message } from "./message.tsx";

export interface PanelProps {
  title: string;
  hint?: ComponentChildren;
  /** In twelfths of a wide screen. */
  width?: 4 | 5 | 6 | 7 | 8 | 12;
  controls?: ComponentChildren;
}

interface Props extends PanelProps {
  load?: Load<object>;
  /** Small buttons, in the corner. */
  tools?: ComponentChildren;
  children: ComponentChildren;
}

/** A card. With `load`, it shows its children only once that has succeeded. */
export function Panel({ title, hint, width = 12, controls, tools, load, children }: Props) {
  const body = load?.error ? <Failure cause={load.error} /> : load && !load.data ? <Loading /> : children;
  return (
    <section class={`card panel width-${width}`} aria-label={title} aria-busy={load?.busy ?? false}>
      <header>
        <div class="heading">
          <h2>{title}</h2>
          {hint && <p class="muted">{hint}</p>}
        </div>
        {controls && <div class="controls">{controls}</div>}
        <div class="tools">{!load?.error && tools}</div>
      </header>
      {body}
      {load?.data && !load.error && <p class="scope">{scopeNote(load.data)}</p>}
    </section>
  );
}

/** Says when figures are not quite what the filters above them suggest. */
export function scopeNote({ estimated, ignored = [] }: Partial<Scope>): string {
  const names = ignored.map((name) => dimensionName(name as Dimension).toLowerCase());
  const notes = [
    names.length > 0 && `Not filtered by ${names.join(" or ")}.`,
    estimated && "Estimated from a sample.",
  ];
  return notes.filter(Boolean).join(" ");
}

export function Loading() {
  return (
    <p class="state muted" role="status">
      Loading…
    </p>
  );
}

export function Failure({ cause }: { cause: string }) {
  return (
    <div class="state" role="alert">
      <p>
        <Message text={cause} />
      </p>
      <button type="button" onClick={refresh}>
        Try again
      </button>
    </div>
  );
}

/** `children` say what to do next. While a filter is set, that is the likelier cause. */
export function Empty({ children }: { children: ComponentChildren }) {
  const filtered = Object.keys(useFilters()).length > 0;
  return (
    <div class="state empty muted">
      <p>{children}</p>
      {filtered && <p>Filters are in force: remove one to see more.</p>}
    </div>
  );
}
