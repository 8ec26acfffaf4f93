// Calls to an edge process's private socket. worker/self-hosted/handover.ts says why a hand-over goes as it does.
import { once } from "node:events";
import { type ClientRequest, type IncomingMessage, request } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { Update } from "../../worker/self-hosted/wire.ts";
import type { Workerd } from "./workerd.ts";

const CALL_DEADLINE_MS = 5000;
/** For workerd to act on a signal, which it does on its event loop. */
const SIGNAL_MS = 20;

export class Control {
  readonly #token: string;

  constructor(token: string) {
    this.#token = token;
  }

  /** Stores what the process holds in memory, and has it do so from now on before each response. */
  drain(edge: Workerd): Promise<void> {
    return this.#post(edge, "/drain", "");
  }

  update(edge: Workerd, update: Update): Promise<void> {
    return this.#post(edge, "/update", JSON.stringify(update));
  }

  /** Has a process finish what it has begun and end. Yields what it has to tell its successor. */
  async *retire(edge: Workerd): AsyncGenerator<Update> {
    const call = this.#open(edge, "/retire");
    const deadline = setTimeout(() => call.destroy(new Error("it did not answer")), CALL_DEADLINE_MS);
    try {
      call.flushHeaders();
      const [response] = (await once(call, "response")) as [IncomingMessage];
      for await (const line of createInterface({ input: response })) {
        if (call.writableEnded) {
          clearTimeout(deadline);
          yield JSON.parse(line);
          continue;
        }
        edge.kill("SIGTERM");
        await sleep(SIGNAL_MS);
        call.end();
      }
    } finally {
      clearTimeout(deadline);
      if (!call.writableEnded) edge.kill("SIGTERM");
      call.destroy();
    }
  }

  async #post(edge: Workerd, path: string, body: string): Promise<void> {
    const call = this.#open(edge, path, AbortSignal.timeout(CALL_DEADLINE_MS)).end(body);
    const [response] = (await once(call, "response")) as [IncomingMessage];
    if (response.resume().statusCode !== 204) throw new Error(`the Worker answered ${response.statusCode}`);
  }

  #open({ ports }: Workerd, path: string, signal?: AbortSignal): ClientRequest {
    const headers = { authorization: this.#token };
    const options = { host: "127.0.0.1", port: ports.control, path, method: "POST", headers, signal };
    // Whoever waits for the response hears of an error. A later one changes nothing.
    return request({ ...options, agent: false }).on("error", () => {});
  }
}
