// Keeps one edge and the objects' process running, and replaces the edge on a reload.
import { setTimeout as sleep } from "node:timers/promises";
import type { SupervisorFigures, Update } from "../../worker/self-hosted/wire.ts";
import { messageOf } from "../../worker/util/log.ts";
import { Control } from "./control.ts";
import type { Processes } from "./processes.ts";
import type { Site } from "./site.ts";
import type { Workerd } from "./workerd.ts";

/** Replaced edges that still have streams open. Past this the oldest is ended. */
const MAX_RETIRED = 16;
const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 5000;
/** A process that has lived this long is restarted at once. */
const STEADY_MS = 10_000;

type Kind = keyof SupervisorFigures["restarts"];

export class Supervisor {
  readonly restarts = { edge: 0, objects: 0 };
  site: Site;
  readonly #processes: Processes;
  readonly #control: Control;
  readonly #say: (message: string) => void;
  readonly #stopping: AbortSignal;
  readonly #running: Partial<Record<Kind, Workerd | undefined>> = {};
  readonly #backoffMs = { edge: 0, objects: 0 };
  readonly #retired = new Set<Workerd>();
  /** Each kind's starts, one after another. */
  readonly #turns: Record<Kind, Promise<unknown>> = { edge: Promise.resolve(), objects: Promise.resolve() };

  constructor(site: Site, processes: Processes, say: (message: string) => void, stopping: AbortSignal) {
    this.site = site;
    this.#processes = processes;
    this.#control = new Control(processes.token);
    this.#say = say;
    this.#stopping = stopping;
  }

  async start(): Promise<void> {
    for (const kind of ["edge", "objects"] as const) await this.#inTurn(kind, () => this.#revive(kind));
  }

  /** Resolves once the new site answers every new request. If it cannot start, this throws and the old one goes on. */
  replace(site: Site): Promise<void> {
    return this.#inTurn("edge", async () => {
      const next = await this.#processes.startEdge(site, true);
      const previous = this.#running.edge;
      this.site = site;
      this.#adopt("edge", next);
      await this.update(previous ? await this.#retire(previous) : { open: true });
    });
  }

  /** Never rejects: an edge that cannot be told is about to be restarted. */
  async update(update: Update): Promise<void> {
    const { edge } = this.#running;
    if (edge) await this.#control.update(edge, update).catch(() => {});
  }

  /** Call it once `stopping` has been aborted. `refuse` is called when no edge takes connections any more. */
  async stop(drainMs: number, refuse: () => void): Promise<void> {
    await this.#turns.edge;
    const { edge } = this.#running;
    await (edge && this.#control.drain(edge))?.catch((error) =>
      this.#say(`merlon: the last analytics could not be stored: ${messageOf(error)}`),
    );
    const stopped = [...this.#retired, edge].map((process) => process?.stop(drainMs));
    refuse();
    await Promise.all(stopped);
    await this.#turns.objects;
    await this.#running.objects?.stop();
  }

  /** Resolves to the news that opens its successor. What it counts later is passed on as it comes. */
  #retire(edge: Workerd): Promise<Update> {
    const [oldest] = this.#retired;
    if (oldest && this.#retired.size >= MAX_RETIRED) {
      this.#say(`merlon: ending the streams of the oldest of ${MAX_RETIRED} earlier configs.`);
      this.#retired.delete(oldest);
      oldest.kill("SIGKILL");
    }
    this.#retired.add(edge);
    void edge.exited.then(() => this.#retired.delete(edge));
    return new Promise((resolve) => {
      const listen = async () => {
        for await (const update of this.#control.retire(edge)) {
          if (update.open) resolve(update);
          else await this.update(update);
        }
      };
      listen()
        .catch((error) => this.#say(`merlon: the old workerd did not hand over: ${messageOf(error)}`))
        .finally(() => resolve({ open: true }));
    });
  }

  #adopt(kind: Kind, workerd: Workerd): void {
    const started = performance.now();
    this.#running[kind] = workerd;
    void workerd.exited.then((how) => {
      if (this.#running[kind] !== workerd) return;
      this.#running[kind] = undefined;
      if (this.#stopping.aborted) return;
      this.restarts[kind]++;
      if (performance.now() - started > STEADY_MS) this.#backoffMs[kind] = 0;
      this.#say(`merlon: workerd (${kind}) ended by itself (${how}), and is being restarted.`);
      void this.#restart(kind);
    });
  }

  async #restart(kind: Kind): Promise<void> {
    while (!this.#running[kind] && !this.#stopping.aborted) {
      const wait = this.#backoffMs[kind];
      this.#backoffMs[kind] = Math.min(Math.max(wait * 2, FIRST_BACKOFF_MS), MAX_BACKOFF_MS);
      try {
        await sleep(wait, undefined, { signal: this.#stopping });
        await this.#inTurn(kind, () => this.#revive(kind));
      } catch (error) {
        if (!this.#stopping.aborted) this.#say(`merlon: ${messageOf(error)}`);
      }
    }
  }

  /** A reload may have started one meanwhile. */
  async #revive(kind: Kind): Promise<void> {
    if (this.#running[kind]) return;
    const processes = this.#processes;
    this.#adopt(
      kind,
      await (kind === "edge" ? processes.startEdge(this.site, false) : processes.startObjects()),
    );
  }

  #inTurn(kind: Kind, work: () => Promise<void>): Promise<void> {
    const done = this.#turns[kind].then(work);
    this.#turns[kind] = done.catch(() => {});
    return done;
  }
}
