import type { Answer } from "../../../worker/analytics/wire.ts";
import { ChartPanel } from "../../charts/chart-panel.tsx";
import { type ChartData, sum } from "../../charts/series.ts";
import { NoTraffic } from "../../components/next-step.tsx";
import { useQuery } from "../../state/load.ts";
import { useStatus } from "../../state/status.ts";
import { count } from "../../text/format.ts";
import { scorePolicy } from "./score-policy.ts";

const BIN = 5;

/** Each class runs from just above `above` to `upTo`. */
const CLASSES = [
  { name: "Attack", colour: "red", above: 0, upTo: 20 },
  { name: "Likely attack", colour: "amber", above: 20, upTo: 50 },
  { name: "Likely clean", colour: "mint", above: 50, upTo: 80 },
  { name: "Clean", colour: "teal", above: 80, upTo: 100 },
] as const;

export function Scores() {
  const status = useStatus();
  const policy = scorePolicy(status);
  const load = useQuery("scores", { group: "score", limit: 100 });
  return (
    <ChartPanel
      title="Attack scores"
      hint={`${policy}. Logarithmic scale`}
      width={5}
      load={load}
      chart={load.data && chartOf(load.data)}
      empty={
        status.waf.action === "off" ? (
          <>
            The attack score is off. Set <code>action = "log"</code> under <code>[waf]</code> in merlon.toml
            to see what it would stop.
          </>
        ) : (
          <NoTraffic what="scored requests" from="firewall" />
        )
      }
    />
  );
}

function chartOf({ rows }: Answer<"scores">): ChartData {
  const steps = Array.from({ length: 100 / BIN }, (_, index) => index * BIN);
  const binOf = (score: number) => Math.floor((score - 1) / BIN) * BIN;
  const requestsIn = (step: number) =>
    sum(rows.filter(({ labels }) => binOf(Number(labels.score)) === step).map((row) => row.count));
  const series = CLASSES.map(({ name, colour, above, upTo }) => ({
    name,
    colour,
    values: steps.map((step) => (step >= above && step < upTo ? requestsIn(step) : null)),
  }));
  return { shape: "bars", axis: { title: "Score" }, steps, stepSize: BIN, format: count, series };
}
