import { useRef, useState } from "preact/hooks";
import { callApi } from "./api.ts";
import type { Load } from "./load.ts";

/** A POST route: the answer to its latest call, a way to call it, and a way to forget that call. */
export function useAction<Answer>(route: string): [Load<Answer>, (body: object) => void, () => void] {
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

  function forget(): void {
    latest.current = undefined;
    setState({ busy: false });
  }
  return [state, send, forget];
}
