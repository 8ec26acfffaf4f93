import type { Row } from "../../../worker/analytics/wire.ts";
import { Breakdown } from "../../components/breakdown.tsx";
import { numberColumn } from "../../components/columns.tsx";
import { NoTraffic } from "../../components/next-step.tsx";
import { count } from "../../text/format.ts";
import { Events } from "./events.tsx";
import { Scores } from "./scores.tsx";
import { Timeline } from "./timeline.tsx";
import { LoggedStat, ScoreCacheStat, StoppedStat } from "./totals.tsx";

export function FirewallPage() {
  return (
    <>
      <div class="stats">
        <StoppedStat title="Blocked" action="block" />
        <StoppedStat title="Challenged" action="challenge" />
        <LoggedStat />
        <ScoreCacheStat />
      </div>
      <Timeline />
      <Scores />
      <Events />
      <Breakdown
        title="Events"
        dataset="firewall"
        dimensions={["rule", "path", "host", "field", "attack", "country", "network"]}
        columns={[numberColumn("Events", count, (row: Row<"firewall">) => row.count)]}
        empty={<NoTraffic what="firewall events" from="firewall" />}
      />
    </>
  );
}
