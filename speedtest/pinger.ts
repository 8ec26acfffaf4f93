import type { Server } from "./server.ts";
import { unlessAborted, within } from "./waiting.ts";

/**
 * Times round trips over a WebSocket, or with empty downloads where none can be opened.
 * An HTTP request's headers alone take 5 ms on a 1 Mbit/s uplink, and each one is billed to the site.
 */
export class Pinger {
  readonly #server: Server;
  /** Echoes come back in order. Null means that the socket closed first. */
  readonly #waiting: ((at: number | null) => void)[] = [];
  #socket: WebSocket | undefined;

  constructor(server: Server) {
    this.#server = server;
  }

  /** Whether a ping may be sent while another is out. Over HTTP that would time a new connection. */
  get canOverlap(): boolean {
    return this.#socket !== undefined;
  }

  async open(limitMs: number, signal: AbortSignal): Promise<void> {
    let socket: WebSocket | undefined;
    const connect = () =>
      new Promise((resolve, reject) => {
        socket = new WebSocket(this.#server.url("__ping").href.replace(/^http/, "ws"));
        // A proxy may accept the socket and then pass nothing, so it counts as open only once it has echoed.
        socket.addEventListener("open", () => {
          this.#waiting.push((at) => (at === null ? reject() : resolve(at)));
          socket?.send("p");
        });
        socket.addEventListener("error", reject);
        socket.addEventListener("message", () => this.#waiting.shift()?.(performance.now()));
        socket.addEventListener("close", () => this.close());
      });
    try {
      await within(limitMs, signal, connect);
      this.#socket = socket;
    } catch {
      socket?.close();
    }
  }

  /** Resolves to the round trip in milliseconds. */
  async ping(signal: AbortSignal): Promise<number> {
    if (!this.#socket) return this.#server.download(0, signal);
    const echo = new Promise<number | null>((resolve) => this.#waiting.push(resolve));
    const sentAt = performance.now();
    this.#socket.send("p");
    const echoedAt = await unlessAborted(echo, signal);
    return echoedAt === null ? this.ping(signal) : echoedAt - sentAt;
  }

  close(): void {
    const socket = this.#socket;
    this.#socket = undefined;
    socket?.close();
    for (const resolve of this.#waiting.splice(0)) resolve(null);
  }
}
