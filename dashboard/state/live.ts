// Live changes: whether they can be made, those in force, and making one.
import { useState } from "preact/hooks";
import type { BansAnswer, Change, ChangesAnswer } from "../../worker/live/wire.ts";
import { callApi } from "./api.ts";
import { both, type Load, noteChange, useApi } from "./load.ts";
import { useStatus } from "./status.ts";

export type Call = [method: "POST" | "PUT" | "DELETE", route: string, body?: object];

export const undoing = ({ id }: Change): Call => ["DELETE", `/changes/${encodeURIComponent(id)}`];

export function useCanChange(): boolean {
  const { live, role } = useStatus();
  return live.enabled && role === "admin";
}

/** Newest first, with the automatic bans. */
export function useChanges(): Load<{ changes: Change[] }> {
  const answer = useApi<ChangesAnswer>("/changes");
  const { live } = useStatus();
  const bans = useApi<BansAnswer>(live.banning ? "/bans" : undefined);
  const load = both(answer, live.banning ? bans : { data: { bans: [] }, busy: false });
  const automatic = load.data?.other.bans.filter(({ offence }) => offence) ?? [];
  return {
    ...load,
    data: load.data && { changes: [...load.data.changes, ...automatic].sort((a, b) => b.at - a.at) },
  };
}

export interface Outcome {
  busy?: boolean;
  error?: string;
  /** Present once the call has succeeded. */
  answer?: { change?: Change; warnings?: string[] };
}

/** The outcome of the latest call, a way to make one, and a way to forget it. */
export function useChange(): [Outcome, (call: Call) => void, () => void] {
  const [outcome, setOutcome] = useState<Outcome>({});
  function send([method, route, body]: Call): void {
    if (outcome.busy) return;
    setOutcome({ busy: true });
    callApi<NonNullable<Outcome["answer"]>>(route, body, method)
      .then(
        (answer) => setOutcome({ answer }),
        ({ message }: Error) => setOutcome({ error: message }),
      )
      // A call that failed may still have been carried out.
      .finally(noteChange);
  }
  return [outcome, send, () => outcome.busy || setOutcome({})];
}
