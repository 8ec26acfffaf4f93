import { useEffect, useState } from "preact/hooks";
import type { Answer, Dataset, Query } from "../../worker/analytics/wire.ts";
import { callApi } from "./api.ts";
import { useSelection } from "./selection.ts";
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

export function refresh(): void {
  refreshes.set(refreshes.value + 1);
}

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

/** The answer of a GET route. The last one stays on show until the next arrives. */
export function useApi<T>(route: string, params: Params = {}): Load<T> {
  const url = urlOf(route, params);
  const round = useStore(refreshes);
  const [last, setLast] = useState<{ url?: string; data?: T | undefined; error?: string }>({});
  useEffect(() => {
    let wanted = true;
    ask(url).then(
      (data) => wanted && setLast({ url, data: data as T }),
      ({ message }: Error) => wanted && setLast(({ data }) => ({ url, data, error: message })),
    );
    return () => {
      wanted = false;
    };
  }, [url, round]);
  return { data: last.data, error: last.error, busy: last.url !== url };
}

/** A dataset under the page's time range and filters. */
export function useQuery<D extends Dataset>(dataset: D, query: Query<D> = {}): Load<Answer<D>> {
  return useApi(`/analytics/${dataset}`, { ...useSelection(), ...(query as Params) });
}

/** For a panel that needs two answers. */
export function both<A extends object, B>(main: Load<A>, other: Load<B>): Load<A & { other: B }> {
  return {
    data: main.data && other.data && { ...main.data, other: other.data },
    error: main.error ?? other.error,
    busy: main.busy || other.busy,
  };
}
