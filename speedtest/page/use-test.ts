import { useEffect, useRef, useState } from "preact/hooks";
import { analyse, type Result } from "../result.ts";
import type { Order, Update } from "./runner.ts";

export interface Test extends Update {
  /** False until the first test is started. */
  begun: boolean;
  start(): void;
  cancel(): void;
}

function blank(status: Result["status"], problems: string[] = []): Result {
  return {
    status,
    ...analyse([]),
    problems,
    mayBeLow: [],
    startedAt: "",
    duration: 0,
    bytes: 0,
    samples: [],
  };
}

export function useTest(maxBytes: number): Test {
  const [update, setUpdate] = useState<Update>();
  const runner = useRef<Worker | null>(null);

  function loadRunner(): Worker {
    if (runner.current) return runner.current;
    const worker = new Worker("runner.js");
    worker.addEventListener("message", ({ data }: MessageEvent<Update>) => setUpdate(data));
    worker.addEventListener("error", () => {
      worker.terminate();
      runner.current = null;
      setUpdate({ result: blank("failed", ["The test's script could not be loaded."]) });
    });
    runner.current = worker;
    return worker;
  }
  const send = (order: Order) => loadRunner().postMessage(order);
  // Loaded with the page, so that a link which dies later still gets a test that ends by its deadline.
  useEffect(() => {
    loadRunner();
  }, []);

  return {
    ...(update ?? { result: blank("running") }),
    begun: update !== undefined,
    start() {
      setUpdate({ result: blank("running"), phase: "idle" });
      send({ maxBytes });
    },
    cancel: () => send("cancel"),
  };
}
