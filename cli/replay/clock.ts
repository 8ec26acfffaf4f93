// Rate limits run on the log's clock, which may stand still, stutter or jump back.
import { createRunner, type Pipeline, type Runner } from "../../worker/trace/runner.ts";

/** A server logs a request when it ends, so times are never quite in order. */
const STUTTER_MS = 10_000;
/** Further back than this is another stretch of the log, such as the file that was rotated before. */
const JUMP_MS = 300_000;

export interface ClockedRunner {
  run: Runner;
  /** How many requests came well before one that was already replayed. */
  outOfOrder(): number;
}

export function clockedRunner(pipeline: Pipeline): ClockedRunner {
  let run = createRunner(pipeline);
  let latest = Number.NEGATIVE_INFINITY;
  let outOfOrder = 0;
  return {
    run(request) {
      const { time } = request;
      if (time !== undefined && time < latest - STUTTER_MS) outOfOrder++;
      // Counters that were kept would take these for a flood within one instant.
      if (time === undefined || time < latest - JUMP_MS) {
        run = createRunner(pipeline);
        latest = Number.NEGATIVE_INFINITY;
      }
      latest = Math.max(latest, time ?? latest);
      return run(request);
    },
    outOfOrder: () => outOfOrder,
  };
}
