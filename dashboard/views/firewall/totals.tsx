import type { Answer } from "../../../worker/analytics/wire.ts";
import { sum } from "../../charts/series.ts";
import { Stat } from "../../components/stat.tsx";
import { useQuery } from "../../state/load.ts";
import { useStatus } from "../../state/status.ts";
import { count, counted, percent } from "../../text/format.ts";

const useActions = () => useQuery("firewall", { group: "action,mode" });

function eventsOf({ rows }: Answer<"firewall">, action: string, mode: string): number {
  return sum(
    rows.filter(({ labels }) => labels.action === action && labels.mode === mode).map((row) => row.count),
  );
}

export function StoppedStat({ title, action }: { title: string; action: "block" | "challenge" }) {
  return (
    <Stat
      title={title}
      load={useActions()}
      read={(answer) => {
        const observed = eventsOf(answer, action, "observed");
        const usual = action === "block" ? "by rule, limit or score" : "asked for proof of work";
        const note = observed > 0 ? `${count(observed)} let through while observing` : usual;
        return [count(eventsOf(answer, action, "enforced")), note];
      }}
    />
  );
}

export function LoggedStat() {
  return (
    <Stat
      title="Logged"
      load={useActions()}
      read={(answer) => [count(eventsOf(answer, "log", "enforced")), "noted, and let through"]}
    />
  );
}

export function ScoreCacheStat() {
  return (
    <Stat
      title="Score cache"
      load={{ data: useStatus(), busy: false }}
      read={({ scoreCache: cache }) =>
        cache && cache.hits + cache.misses > 0
          ? [
              percent(cache.hitRatio),
              `hits in this isolate's ${counted(cache.hits + cache.misses, "look-up")}`,
            ]
          : ["–", "no look-ups in this isolate"]
      }
    />
  );
}
