// How one process makes way for the next.
//
// Told to stop, workerd closes its idle connections at once, and a client that was just sending its next request
// sees a reset. A connection with a request in flight is told `Connection: close` instead. So the old process
// holds its answers for a moment first, until every busy connection is waiting for one.
//
// workerd also drops a connection that is in its TLS handshake, and nothing else makes it stop accepting. So with TLS
// the old process keeps busy during that moment: it finishes the handshakes that it has, and the idle new process
// wins the race for each new connection.
//
// A lone isolate reads purges and live changes once, and learns of later ones by making them. So the new process
// holds its requests until the old one has made its last.
import { errorPage } from "../http/pages.ts";
import { OWN_PREFIX } from "../pipeline/own-path.ts";
import type { Eventual } from "../util/eventual.ts";

/** Longer than a round trip to a distant client. */
const PAUSE_MS = 300;
/** Longer than a handshake. */
const TLS_PAUSE_MS = 600;
const BUSY_MS = 40;
/** No request is held for longer, whatever becomes of the other process. */
const MAX_HOLD_MS = 10_000;
const MAX_CHANGES_MS = 2000;
const POLL_MS = 10;

export class Handover {
  #gate: PromiseWithResolvers<void> | undefined;
  #retired = false;
  #requests = 0;
  #changes = 0;

  constructor(waits: boolean) {
    if (waits) this.#gate = Promise.withResolvers();
  }

  async serve(request: Request, answer: (request: Request) => Eventual<Response>): Promise<Response> {
    const changes = isChange(request);
    // Only a connection that was opened before the reload, and had sent nothing, can bring one this late.
    if (changes && this.#retired) return errorPage(request, 503, "Merlon has reloaded. Send this again.");
    this.#requests++;
    if (changes) this.#changes++;
    try {
      if (this.#gate) await this.#held();
      const response = await answer(request);
      if (this.#gate) await this.#held();
      return response;
    } finally {
      this.#requests--;
      if (changes) this.#changes--;
    }
  }

  /** Resolves once workerd may be told to stop. */
  pause(hasTls: boolean): Promise<void> {
    this.#gate ??= Promise.withResolvers();
    if (hasTls) void this.#keepBusy();
    return scheduler.wait(hasTls ? TLS_PAUSE_MS : PAUSE_MS);
  }

  open(): void {
    this.#gate?.resolve();
    this.#gate = undefined;
  }

  /** Resolves once this process will make no more changes. */
  retire(): Promise<void> {
    this.#retired = true;
    this.open();
    return until(() => this.#changes === 0, MAX_CHANGES_MS);
  }

  /** Resolves once every request has had the head of its response. */
  answered(limitMs: number): Promise<void> {
    return until(() => this.#requests === 0, limitMs);
  }

  async #keepBusy(): Promise<void> {
    for (const end = Date.now() + MAX_HOLD_MS; this.#gate && Date.now() < end; await scheduler.wait(0)) {
      // Unlike Cloudflare's, workerd's clock moves while code runs.
      for (const turn = Date.now() + BUSY_MS; Date.now() < turn; );
    }
  }

  /** The timer also keeps workerd from taking the request for one that hangs. */
  #held(): Promise<void> {
    const gate = this.#gate;
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.open(), MAX_HOLD_MS);
      void gate?.promise.then(() => resolve(clearTimeout(timer)));
    });
  }
}

function isChange(request: Request): boolean {
  return (
    request.method !== "GET" &&
    request.url.includes(`${OWN_PREFIX}/api/`) &&
    request.headers.has("authorization")
  );
}

async function until(isDone: () => boolean, limitMs: number): Promise<void> {
  for (const end = Date.now() + limitMs; !isDone() && Date.now() < end; ) await scheduler.wait(POLL_MS);
}
