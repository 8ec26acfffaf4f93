// Variables that override the file, so that they can be set where there is no checkout.

import type { Route } from "../pipeline/exchange.ts";
import type { Env } from "../runtime.ts";
import { log } from "../util/log.ts";
import { originFault } from "./parse.ts";
import type { Config } from "./schema.ts";

const MODES = ["enforce", "observe", "bypass"] as const;
export type Mode = (typeof MODES)[number];

export interface Overridden {
  mode: Mode;
  /** Whether MERLON_MODE set it, so that no rule may change it. */
  isModeForced: boolean;
  defaultRoute: Route;
  /** Variables that were passed over because their values make no sense. */
  faults: string[];
}

type Variables = Pick<Env, "MERLON_MODE" | "MERLON_ORIGIN">;

export function applyOverrides(config: Config, { MERLON_MODE, MERLON_ORIGIN }: Variables): Overridden {
  const faults: string[] = [];
  const wantedMode = MERLON_MODE?.trim().toLowerCase();
  const mode = MODES.find((name) => name === wantedMode);
  if (wantedMode && !mode)
    faults.push(`MERLON_MODE must be one of ${MODES.join(", ")}, not "${MERLON_MODE}".`);
  const fault = MERLON_ORIGIN && originFault(MERLON_ORIGIN, Object.keys(config.origins));
  if (fault) faults.push(`MERLON_ORIGIN: ${fault.message}. ${fault.hint ?? ""}`.trim());
  const origin = MERLON_ORIGIN && !fault ? MERLON_ORIGIN : config.origin;
  return {
    mode: mode ?? config.mode,
    isModeForced: mode !== undefined,
    defaultRoute: { origin, retry: true },
    faults,
  };
}

/** `applyOverrides`, worked out again only when the variables change. A fault is logged, and the file's value holds. */
export function watchOverrides(config: Config): (env: Variables) => Overridden {
  let last: (Variables & { overridden: Overridden }) | undefined;
  return ({ MERLON_MODE, MERLON_ORIGIN }) => {
    if (!last || last.MERLON_MODE !== MERLON_MODE || last.MERLON_ORIGIN !== MERLON_ORIGIN) {
      last = {
        MERLON_MODE,
        MERLON_ORIGIN,
        overridden: applyOverrides(config, { MERLON_MODE, MERLON_ORIGIN }),
      };
      for (const cause of last.overridden.faults) log("bad-variable", { cause });
    }
    return last.overridden;
  };
}
