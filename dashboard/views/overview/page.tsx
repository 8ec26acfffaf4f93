import { BytesSavedStat, HitRatioStat, RequestsStat } from "../cache/savings.tsx";
import { ServedBy } from "../cache/served-by.tsx";
import { UNITS } from "../cache/traffic.ts";
import { StoppedStat } from "../firewall/totals.tsx";
import { VitalCards } from "../vitals/cards.tsx";
import { AdminHostAdvice, Alerts } from "./alerts.tsx";
import { Origins } from "./origins.tsx";
import { Regressions } from "./regressions.tsx";
import { System } from "./system.tsx";

export function OverviewPage() {
  return (
    <>
      <Alerts />
      <div class="stats">
        <RequestsStat />
        <HitRatioStat />
        <BytesSavedStat />
        <StoppedStat title="Blocked" action="block" />
      </div>
      <ServedBy title="Requests over time" width={8} unit={UNITS.requests} />
      <System />
      <VitalCards />
      <Origins />
      <Regressions />
      <AdminHostAdvice />
    </>
  );
}
