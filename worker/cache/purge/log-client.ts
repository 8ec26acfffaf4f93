import type { Env } from "../../runtime.ts";
import { withDeadline } from "../../util/deadline.ts";
import { type PurgeKind, PurgeRecords, type PurgeSnapshot } from "./records.ts";

interface PurgeLogStub {
  read(known: number): Promise<PurgeSnapshot | undefined>;
  append(purges: [PurgeKind, string][], soft: boolean): Promise<PurgeSnapshot>;
}

export const READ_DEADLINE_MS = 3000;
const APPEND_DEADLINE_MS = 10_000;

function logOf(env: Env): PurgeLogStub {
  const namespace = env.PURGE_LOG as { getByName(name: string): PurgeLogStub } | undefined;
  if (!namespace) throw new Error("the Worker has no PURGE_LOG binding");
  return namespace.getByName("log");
}

export async function readLog(env: Env, known: PurgeRecords): Promise<PurgeRecords> {
  const snapshot = await withDeadline(logOf(env).read(known.seq), READ_DEADLINE_MS, "the purge log");
  return snapshot ? new PurgeRecords(snapshot) : known;
}

export async function appendToLog(
  env: Env,
  purges: [PurgeKind, string][],
  soft: boolean,
): Promise<PurgeRecords> {
  return new PurgeRecords(
    await withDeadline(logOf(env).append(purges, soft), APPEND_DEADLINE_MS, "the purge log"),
  );
}
