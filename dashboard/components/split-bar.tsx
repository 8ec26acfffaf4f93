import { percent } from "../text/format.ts";

/** The name of a colour in styles/theme.css. */
export type Colour = "teal" | "mint" | "blue" | "violet" | "pink" | "stone" | "green" | "amber" | "red";

export interface Part {
  name: string;
  value: number;
  colour: Colour;
}

export const paint = (colour: Colour) => ({ background: `var(--${colour})` });

/** Parts side by side. They fill the bar, unless `whole` is more than their sum. */
export function SplitBar({ parts, whole }: { parts: Part[]; whole?: number }) {
  const total = whole ?? parts.reduce((sum, { value }) => sum + value, 0);
  const shown = parts.filter(({ value }) => value > 0);
  const label = shown.map(({ name, value }) => `${name} ${percent(value / total)}`).join(", ") || "None";
  return (
    <span class="split-bar" role="img" aria-label={label} title={label}>
      {shown.map(({ name, value, colour }) => (
        <i key={name} style={{ ...paint(colour), width: `${(100 * value) / total}%` }} />
      ))}
    </span>
  );
}

export function Swatch({ colour }: { colour: Colour }) {
  return <i class="swatch" style={paint(colour)} />;
}
