import type { Direction } from "./result.ts";
import type { Session } from "./session.ts";
import { standardError, steps } from "./statistics.ts";
import { sleep } from "./waiting.ts";

const LEAST_PINGS = 40;
/** Pinging goes on until jitter is known this well, or for a quarter of the phase's time. */
const JITTER_ERROR_MS = 0.4;
const LEAST_GAP_MS = 20;
const LOADED_GAP_MS = 100;
/** Over HTTP, pings are large enough to take bandwidth from what is being measured. */
const LOADED_HTTP_GAP_MS = 500;

/** Pings the idle link. Where round trips are long several are out at once, to get enough of them. */
export async function measureIdle(session: Session, signal: AbortSignal, limitMs: number): Promise<void> {
  const { pinger } = session;

  await session.server.reach(signal);
  await pinger.open(limitMs / 4, signal);
  // The first ping wakes radios and compiles code, so it only sets the pace.
  const first = await pinger.ping(signal);
  const gap = Math.max(LEAST_GAP_MS, first / 4);
  session.watchdog.expectEvery(2 * first);
  const end = performance.now() + limitMs / 4;
  const isEnough = () => {
    const pings = session.idlePings;
    return pings.length >= LEAST_PINGS && standardError(steps(pings)) <= JITTER_ERROR_MS;
  };
  const pings: Promise<void>[] = [];
  do {
    const ping = pinger.ping(signal).then((ms) => {
      session.watchdog.heard();
      session.record("idle", "ping", ms);
    });
    pings.push(ping);
    const pause = sleep(gap, signal);
    const both = Promise.all([pause, ping]);
    await (pinger.canOverlap ? Promise.race([pause, both]) : both);
  } while (pings.length < 2 || (performance.now() < end && !isEnough()));
  await Promise.all(pings);
}

/** Pings a loaded link until the signal fires, and so never resolves. */
export async function pingUnderLoad(
  session: Session,
  direction: Direction,
  signal: AbortSignal,
): Promise<never> {
  for (;;) {
    const pause = sleep(session.pinger.canOverlap ? LOADED_GAP_MS : LOADED_HTTP_GAP_MS, signal);
    const ping = session.pinger.ping(signal).then((ms) => {
      // An upload's receipts are far apart, and an echo shows between them that the link lives.
      if (direction === "upload") session.watchdog.heard();
      session.record(direction, "ping", ms);
    });
    await Promise.all([pause, ping]);
  }
}
