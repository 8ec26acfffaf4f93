import { linkTo } from "../state/place.ts";
import { capitalised } from "../text/names.ts";

interface Props<Option extends string> {
  label: string;
  /** The URL parameter that holds the choice. */
  name: string;
  options: readonly Option[];
  chosen: Option | undefined;
  nameOf?: (option: Option) => string;
  /** Parameters that any choice removes. */
  clears?: string[];
}

export function Choices<Option extends string>(props: Props<Option>) {
  const { label, name, options, chosen, nameOf = capitalised, clears = [] } = props;
  const cleared = Object.fromEntries(clears.map((other) => [other, undefined]));
  return (
    <nav class="choices" aria-label={label}>
      {options.map((option) => (
        <a key={option} href={linkTo({ ...cleared, [name]: option })} aria-current={option === chosen}>
          {nameOf(option)}
        </a>
      ))}
    </nav>
  );
}
