// The view, time range and filters live in the URL's fragment, which browsers send to no server.
import { signIn } from "./api.ts";
import { createStore, useStore } from "./store.ts";

/** Undefined removes a parameter. */
export type Changes = Record<string, string | undefined>;

const place = createStore(new URLSearchParams());

export const usePlace = (): URLSearchParams => useStore(place);

export function followAddress(): void {
  readAddress();
  addEventListener("hashchange", readAddress);
}

function readAddress(): void {
  // A `+` is itself, so that a token pasted into the link unescaped still works.
  const params = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  const token = params.get("token");
  params.delete("token");
  place.set(params);
  if (token === null) return;
  history.replaceState(null, "", linkTo({}));
  signIn(token);
}

/** A link to the present place, with these changes. */
export function linkTo(changes: Changes): string {
  const params = new URLSearchParams(place.value);
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined) params.delete(name);
    else params.set(name, value);
  }
  return `#${params.toString().replaceAll("+", "%20")}`;
}

export function go(changes: Changes): void {
  location.hash = linkTo(changes);
}

/** The option that a parameter names, or else the first. */
export function useChoice<Option extends string>(
  name: string,
  options: readonly [Option, ...Option[]],
): Option {
  const wanted = usePlace().get(name);
  return options.find((option) => option === wanted) ?? options[0];
}
