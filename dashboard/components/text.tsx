import type { Dimension } from "../../worker/analytics/wire.ts";
import { linkTo } from "../state/place.ts";
import { effectOf, useFilters } from "../state/selection.ts";
import { dimensionName, valueName, visible } from "../text/names.ts";

/** Text that a stranger may have written. */
export function Untrusted({ text }: { text: string }) {
  return <bdi>{visible(text)}</bdi>;
}

/** A dimension's value. Clicking it filters every panel, and clicking it again stops. */
export function Value({ of, value = "" }: { of: Dimension; value: string | undefined }) {
  const filter = of === "action" ? effectOf(value) : value;
  const chosen = useFilters()[of] === filter;
  const name = valueName(of, value);
  const verb = chosen ? "Stop filtering" : "Filter";
  return (
    <a
      class={value ? "value" : "value muted"}
      href={linkTo({ [of]: chosen ? undefined : filter })}
      title={`${verb} by ${dimensionName(of).toLowerCase()}: ${visible(name)}`}
    >
      <Untrusted text={name} />
    </a>
  );
}
