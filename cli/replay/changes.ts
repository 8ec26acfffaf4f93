// How two configs differ in what they do to a request. Which rule does it is no difference.
import type { Run } from "../../worker/trace/runner.ts";
import { describeDecision, describeEdit, describeRoute } from "../trace/render.ts";
import { Groups, type Replayed } from "./groups.ts";
import type { ChangeResults, Side } from "./wire.ts";

type Aspect = (run: Run) => string;

const listed = (items: string[]) => items.join(", ") || "none";

/** A request is counted under the first of these that differs. */
const ASPECTS: Record<string, Aspect> = {
  outcome: ({ decision }) => decision.outcome,
  answer: ({ decision }) => describeDecision({ ...decision, rule: undefined }),
  route: ({ route }) => (route ? describeRoute(route) : ""),
  path: ({ route }) => route?.path ?? "",
  "request headers": ({ exchange }) => listed(exchange?.requestHeaderEdits.map(describeEdit) ?? []),
  "response headers": ({ responseHeaderEdits }) => listed(responseHeaderEdits.map(describeEdit)),
  "cache settings": ({ exchange }) => {
    const settings = exchange?.cachePlan?.settings ?? {};
    return Object.keys(settings).length > 0 ? JSON.stringify(settings) : "none";
  },
  logging: ({ exchange, route }) =>
    route && exchange?.report.events?.some(({ action }) => action === "log") ? "logged" : "not logged",
};

export function tallyChanges(maxSamples: number) {
  const groups = new Groups<{ what: string; before: Side; after: Side }>(maxSamples);
  const aspects = Object.entries(ASPECTS);
  const sideOf = ({ decision: { outcome, rule } }: Run): Side => ({ outcome, rule });
  let changed = 0;

  return {
    add(replayed: Replayed, oldRun: Run): void {
      for (const [what, aspect] of aspects) {
        const [before, after] = [aspect(oldRun), aspect(replayed.run)];
        if (before === after) continue;
        const finding = [replayed.run, oldRun]
          .map((run) => run.exchange?.report.events?.at(-1))
          .find((event) => event?.finding);
        const detail = what === "outcome" ? finding?.reason : `${before} -> ${after}`;
        groups.add({ what, before: sideOf(oldRun), after: sideOf(replayed.run) }, replayed, detail);
        changed++;
        return;
      }
    },

    results: (): ChangeResults => ({ changed, changes: groups.largestFirst() }),
  };
}
