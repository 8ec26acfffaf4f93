import { useRef, useState } from "preact/hooks";
import { callApi } from "./api.ts";
import type { Load } from "./load.ts";

/** A POST route, and the answer to its latest call. */
export function useAction<Answer>(route: string): [Load<Answer>, (body: object) => void] {
  const [state, setState] = useState<Load<Answer>>({ busy: false });
  const latest = useRef<object | undefined>(undefined);

  function send(body: object): void {
    latest.current = body;
    setState(({ data }) => ({ data, busy: true }));
    callApi<Answer>(route, body).then(
      (data) => latest.current === body && setState({ data, busy: false }),
      ({ message }: Error) => latest.current === body && setState({ error: message, busy: false }),
    );
  }
  return [state, send];
}
