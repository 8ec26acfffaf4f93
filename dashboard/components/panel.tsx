import type { ComponentChildren } from "preact";
import type { Dimension, Scope } from "../../worker/analytics/wire.ts";
import { type Load, refresh } from "../state/load.ts";
import { useFilters } from "../state/selection.ts";
import { useStatus } from "../state/status.ts";
import { count } from "../text/format.ts";
import { dimensionName } from "../text/names.ts";
import { Message } from "./message.tsx";
import { SwitchOn } from "./next-step.tsx";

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
    <section
      class={`card panel width-${width}`}
      aria-label={title}
      aria-busy={load?.busy ?? false}
      tabIndex={-1}
    >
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
export function scopeNote({
  estimated,
  ignored = [],
  groups = 0,
  rows = [],
}: Partial<Scope & { groups: number; rows: { labels: object }[] }>): string {
  const listed = new Set(rows.map(({ labels }) => JSON.stringify(labels))).size;
  const names = ignored.map((name) => dimensionName(name as Dimension).toLowerCase());
  const notes = [
    names.length > 0 && `Not filtered by ${names.join(" or ")}.`,
    estimated && "Estimated from a sample.",
    groups > listed &&
      `Only the top ${count(listed)} of ${count(groups)} are here and in the CSV file. Filter to see the others.`,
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

/** `children` say what to do next. While a filter is set, that is the likelier cause. `recorded` is false for what does not come from the store. */
export function Empty({
  children,
  recorded = true,
}: {
  children: ComponentChildren;
  recorded?: boolean | undefined;
}) {
  const isOff = !useStatus().analytics.enabled && recorded;
  const filtered = Object.keys(useFilters()).length > 0;
  return (
    <div class="state empty muted">
      <p>{isOff ? <SwitchOn feature="store" section="analytics" /> : children}</p>
      {filtered && <p>Filters are in force: remove one to see more.</p>}
    </div>
  );
}
