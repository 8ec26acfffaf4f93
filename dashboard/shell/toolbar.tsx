import type { Dimension } from "../../worker/analytics/wire.ts";
import { Choices } from "../components/choices.tsx";
import { Icon } from "../components/icon.tsx";
import { Untrusted } from "../components/text.tsx";
import { openRows, refresh } from "../state/load.ts";
import { type Changes, linkTo } from "../state/place.ts";
import { DIMENSIONS, RANGES, useCoveredRange, useFilters, useRange } from "../state/selection.ts";
import { useStore } from "../state/store.ts";
import { dateAndClock } from "../text/format.ts";
import { dimensionName, valueName } from "../text/names.ts";
import type { View } from "./views.ts";

const without = (...names: string[]): Changes => Object.fromEntries(names.map((name) => [name, undefined]));

/** The view's title, its time range and its filters. `isLive` says whether the page refreshes by itself. */
export function Toolbar({ view: { title, timeless }, isLive }: { view: View; isLive: boolean }) {
  const isPaused = useStore(openRows) > 0 && isLive;
  const range = useRange();
  const { from, to } = useCoveredRange();
  const filters = Object.entries(useFilters()) as [Dimension, string][];
  const zoomed = typeof range !== "string";
  return (
    <div class="toolbar">
      <h1 tabIndex={-1}>{title}</h1>
      <p class="paused" role="status">
        {isPaused && "Refreshing is paused while a row is open"}
      </p>
      {!timeless && (
        <Choices
          label="Time range"
          name="range"
          options={RANGES}
          chosen={zoomed ? undefined : range}
          clears={["from", "to"]}
        />
      )}
      <button type="button" onClick={refresh} aria-label="Refresh" title="Refresh">
        <Icon name="refresh" />
      </button>
      {!timeless && (zoomed || filters.length > 0) && (
        <nav class="filters" aria-label="Filters">
          {zoomed && (
            <Chip
              name="Time"
              value={`${dateAndClock(from)} to ${dateAndClock(to)}`}
              removal={without("from", "to")}
            />
          )}
          {filters.map(([of, value]) => (
            <Chip key={of} name={dimensionName(of)} value={valueName(of, value)} removal={without(of)} />
          ))}
          {filters.length > 1 && <a href={linkTo(without(...DIMENSIONS))}>Clear all</a>}
        </nav>
      )}
    </div>
  );
}

function Chip({ name, value, removal }: { name: string; value: string; removal: Changes }) {
  return (
    <a class="chip" href={linkTo(removal)} title="Remove this filter">
      <span class="muted">{name}</span> <Untrusted text={value} />
      <Icon name="close" />
    </a>
  );
}
