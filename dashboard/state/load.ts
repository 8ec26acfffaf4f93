import { useEffect, useState } from "preact/hooks";
import type { Answer, Dataset, Query } from "../../worker/analytics/wire.ts";
import { callApi } from "./api.ts";
import { actionsMeaning, useSelection } from "./selection.ts";
import { createStore, useStore } from "./store.ts";

export interface Load<T> {
  data?: T | undefined;
  error?: string | undefined;
  /** True while `data` is still the answer to an earlier question. */
  busy: boolean;
}

type Params = Record<string, string | number | string[] | undefined>;

const refreshes = createStore(0);
/** Panels that ask the same question at once share one request, since each costs quota. */
const underWay = new Map<string, Promise<unknown>>();

/** How many rows are open. Rows must not move while someone reads one, so the page does not refresh by itself. */
export const openRows = createStore(0);

export function refresh(): void {
  refreshes.set(refreshes.value + 1);
}

/** A live change asks these again. Lists of events and clients stay as they are, so the row that was acted on stays put. */
const FOLLOWS_CHANGES = ["/status", "/changes", "/bans", "/limited", "/feeds", "/tune"];
const changesMade = createStore(0);

export function noteChange(): void {
  underWay.clear();
  changesMade.set(changesMade.value + 1);
}

/** Changes at each refresh. */
export const useRound = (): number => useStore(refreshes);

function ask(url: string): Promise<unknown> {
  const answer = underWay.get(url) ?? callApi(url).finally(() => underWay.delete(url));
  underWay.set(url, answer);
  return answer;
}

function urlOf(route: string, params: Params): string {
  const pairs = Object.entries(params).flatMap(([name, values = []]) =>
    [values].flat().map((value) => [name, String(value)]),
  );
  return pairs.length > 0 ? `${route}?${new URLSearchParams(pairs)}` : route;
}

/** The answer of a GET route. The last one stays on show until the next arrives. With no route, nothing is asked. */
export function useApi<T>(route: string | undefined, params: Params = {}): Load<T> {
  const url = route && urlOf(route, params);
  const made = useStore(changesMade);
  const round = useRound() + (FOLLOWS_CHANGES.includes(route ?? "") ? made : 0);
  const [last, setLast] = useState<{ url?: string; data?: T | undefined; error?: string }>({});
  useEffect(() => {
    if (!url) return undefined;
    let wanted = true;
    ask(url).then(
      (data) => wanted && setLast({ url, data: data as T }),
      ({ message }: Error) => wanted && setLast(({ data }) => ({ url, data, error: message })),
    );
    return () => {
      wanted = false;
    };
  }, [url, round]);
  if (!url) return { busy: false };
  return { data: last.data, error: last.error, busy: last.url !== url };
}

/** A dataset under the page's time range and filters. */
export function useQuery<D extends Dataset>(dataset: D | undefined, query: Query<D> = {}): Load<Answer<D>> {
  const selection = useSelection();
  const action = dataset === "rules" ? actionsMeaning(selection.action) : selection.action;
  return useApi(dataset && `/analytics/${dataset}`, { ...selection, action, ...(query as Params) });
}

/** For a panel that needs two answers. */
export function both<A extends object, B>(main: Load<A>, other: Load<B>): Load<A & { other: B }> {
  return {
    data: main.data && other.data && { ...main.data, other: other.data },
    error: main.error ?? other.error,
    busy: main.busy || other.busy,
  };
}
