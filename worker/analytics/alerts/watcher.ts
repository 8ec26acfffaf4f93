// The one object that raises and ends a site's alerts. It is an instance of the analytics store's class that holds no data.
import { type Env, runtimeOf } from "../../runtime.ts";
import { log, messageOf } from "../../util/log.ts";
import { DAY, HOUR, MINUTE } from "../time.ts";
import { type Condition, look, VITALS_EVERY, type WatchSettings } from "./conditions.ts";
import { REPORT_EVERY, type Wake, WINDOW } from "./trouble.ts";
import { messageFor, post } from "./webhook.ts";
import type { AlertsAnswer } from "./wire.ts";

const KEY = "alerts-1";
const MAX_INCIDENTS = 50;
const MAX_UNSENT = 50;
const FIRST_RETRY_MS = 5000;
const LOOK_EVERY = { metered: MINUTE, free: 5000 };
/** Trouble that a shard has not reported came within this long of its last report. */
const WATCH_FOR = REPORT_EVERY + WINDOW + MINUTE;

type Incident = Pick<Condition, "key" | "title" | "ending" | "holdsUntil"> & { since: number };

/** A stored format. */
interface State {
  settings: WatchSettings;
  incidents: Incident[];
  unsent: { id: string; message: string; at: number }[];
  /** Absent while no look is planned. */
  lookAt: number | undefined;
  watchUntil: number;
  vitalsAt: number;
  failure: { cause: string; tries: number; retryAt: number } | undefined;
}

/** Only the alarm looks and sends, and alarms never overlap, so nothing is said twice. */
export class Watcher {
  readonly #storage: DurableObjectStorage;
  readonly #env: Env;

  constructor(storage: DurableObjectStorage, env: Env) {
    this.#storage = storage;
    this.#env = env;
  }

  get isInUse(): boolean {
    return this.#read() !== undefined;
  }

  wake(settings: WatchSettings, why: Wake): Promise<void> {
    const now = Date.now();
    const state = this.#stateWith(settings);
    state.lookAt = now;
    if (why === "trouble") state.watchUntil = now + WATCH_FOR;
    return this.#save(state);
  }

  /** For a caller that knows by itself when its incident starts and ends. */
  announce(settings: WatchSettings, text: string): Promise<void> {
    const state = this.#stateWith(settings);
    say(state, text);
    return this.#save(state);
  }

  status(): AlertsAnswer {
    const { incidents = [], unsent = [], failure } = this.#read() ?? {};
    return {
      incidents: incidents.map(({ title, since }) => ({ title, since })),
      unsent: unsent.length,
      error: failure?.cause ?? null,
    };
  }

  async alarm(): Promise<void> {
    await this.#look();
    await this.#send();
    await this.#edit(() => {});
  }

  async #look(): Promise<void> {
    const now = Date.now();
    const { settings, lookAt, vitalsAt } = this.#read() as State;
    if (lookAt === undefined || lookAt > now) return;
    const withVitals = settings.alerts.vitals && now >= vitalsAt;
    const conditions = await look(this.#env, settings, now, withVitals).catch((error) =>
      log("alert-failed", { cause: `The analytics store failed: ${messageOf(error)}` }),
    );
    await this.#edit((state) => {
      // Without an answer, nothing is known to have ended.
      if (!conditions) {
        state.lookAt = now + MINUTE;
        return;
      }
      if (withVitals) state.vitalsAt = now + VITALS_EVERY;
      judge(state, conditions, now);
      if (state.lookAt !== lookAt) return;
      const pace = runtimeOf(this.#env).metered ? LOOK_EVERY.metered : LOOK_EVERY.free;
      const times = state.incidents.map(({ holdsUntil }) => holdsUntil);
      if (now < state.watchUntil) times.push(now + pace);
      state.lookAt = times.length > 0 ? Math.min(...times) : undefined;
    });
  }

  /** In order, so that no incident ends before it starts. */
  async #send(): Promise<void> {
    for (;;) {
      const {
        settings,
        unsent: [next],
        failure,
      } = this.#read() as State;
      if (!next || (failure && failure.retryAt > Date.now())) return;
      const cause = await post(settings.alerts, this.#env, next.message);
      log(cause ? "alert-failed" : "alert", { message: next.message, cause });
      await this.#edit((state) => {
        const now = Date.now();
        const tries = (failure?.tries ?? 0) + 1;
        state.failure = cause
          ? { cause, tries, retryAt: now + Math.min(HOUR, FIRST_RETRY_MS * 2 ** (tries - 1)) }
          : undefined;
        state.unsent = state.unsent.filter(({ id, at }) => (cause ? at > now - DAY : id !== next.id));
      });
    }
  }

  #read(): State | undefined {
    return this.#storage.kv.get<State>(KEY);
  }

  #stateWith(settings: WatchSettings): State {
    const empty = {
      incidents: [],
      unsent: [],
      lookAt: undefined,
      watchUntil: 0,
      vitalsAt: 0,
      failure: undefined,
    };
    return { ...empty, ...this.#read(), settings };
  }

  /** Reads afresh, since a call may have come while this one waited. */
  #edit(change: (state: State) => void): Promise<void> {
    const state = this.#read() as State;
    change(state);
    return this.#save(state);
  }

  async #save(state: State): Promise<void> {
    this.#storage.kv.put(KEY, state);
    const sendAt = state.unsent.length > 0 ? (state.failure?.retryAt ?? 0) : undefined;
    const times = [state.lookAt, sendAt].filter((time) => time !== undefined);
    if (times.length > 0) await this.#storage.setAlarm(Math.max(Date.now(), Math.min(...times)));
  }
}

function judge(state: State, conditions: Condition[], now: number): void {
  for (const { key, opens, title, detail, ending, holdsUntil } of conditions) {
    const known = state.incidents.find((incident) => incident.key === key);
    if (known) known.holdsUntil = holdsUntil;
    else if (opens && state.incidents.length < MAX_INCIDENTS) {
      state.incidents.push({ key, title, ending, holdsUntil, since: now });
      say(state, `${title}. ${detail}`);
    }
  }
  for (const { ending, holdsUntil, since } of state.incidents)
    if (holdsUntil <= now)
      say(
        state,
        `${ending} It was raised at ${new Date(since).toISOString().slice(0, 16).replace("T", " ")} UTC.`,
      );
  state.incidents = state.incidents.filter(({ holdsUntil }) => holdsUntil > now);
}

function say(state: State, text: string): void {
  const unsent = { id: crypto.randomUUID(), message: messageFor(state.settings.site, text), at: Date.now() };
  state.unsent = [...state.unsent, unsent].slice(-MAX_UNSENT);
}
