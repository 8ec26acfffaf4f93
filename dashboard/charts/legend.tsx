import { paint, Swatch } from "../components/split-bar.tsx";
import { Untrusted, Value } from "../components/text.tsx";
import { type ChartData, sum } from "./series.ts";

export function Legend({ chart: { series, shape, format, limits = [], marks = [] } }: { chart: ChartData }) {
  return (
    <ul class="legend">
      {series.map(({ name, colour, values, filter }) => (
        <li key={name}>
          <Swatch colour={colour} />
          {filter ? <Value {...filter} /> : <Untrusted text={name} />}
          {shape === "bars" && <b>{format(sum(values))}</b>}
        </li>
      ))}
      {limits.map(({ label, colour }) => (
        <li key={label}>
          <i class="dashes" style={{ color: `var(--${colour})` }} />
          {label}
        </li>
      ))}
      {marks.map(({ at, label, colour }, index) => (
        <li key={`${at} ${label}`}>
          <i class="mark" style={paint(colour)}>
            {index + 1}
          </i>
          <Untrusted text={label} />
        </li>
      ))}
    </ul>
  );
}
