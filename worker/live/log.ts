// An isolate's end of the live log. The purge log's lease brings the changes, so reading them costs no request.
import type { Lease } from "../cache/purge/lease.ts";
import type { Env } from "../runtime.ts";
import { withDeadline } from "../util/deadline.ts";
import type { Write } from "./edits.ts";
import type { LiveObject, Written } from "./object.ts";

const DEADLINE_MS = 10_000;

type Stub = {
  [Method in "change" | "noteLimited" | "limited" | "refreshFeed" | "feedCopy"]: (
    ...args: Parameters<LiveObject[Method]>
  ) => Promise<Awaited<ReturnType<LiveObject[Method]>>>;
};

/** Calls one instance of the object. */
export async function ask<Answer>(
  env: Env,
  name: "log" | "limited" | `feed ${string}`,
  call: (object: Stub) => Promise<Answer>,
  deadlineMs = DEADLINE_MS,
): Promise<Answer> {
  const namespace = env.PURGE_LOG as { getByName(name: string): Stub } | undefined;
  if (!namespace) throw new Error("the Worker has no PURGE_LOG binding");
  return withDeadline(call(namespace.getByName(name)), deadlineMs, `the object "${name}"`);
}

export interface LiveLog {
  /** Resolves once this isolate has every change that was made before the call. */
  sync(env: Env): Promise<void>;
  /** What is written is in force in this isolate by the time that this resolves. */
  write(env: Env, write: Write): Promise<Written>;
}

export function liveLog(lease: Lease): LiveLog {
  const sync = (env: Env) => lease.update(env, "live", () => []);
  return {
    sync,
    // A write that failed may have been stored all the same.
    write: (env, write) => ask(env, "log", (log) => log.change(write)).finally(() => sync(env)),
  };
}
