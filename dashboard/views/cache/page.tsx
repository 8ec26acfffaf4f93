import { Choices } from "../../components/choices.tsx";
import { useChoice } from "../../state/place.ts";
import { ContentTypes } from "./content-types.tsx";
import { Misses } from "./misses.tsx";
import { Purge } from "./purge.tsx";
import { BytesSavedStat, HitRatioStat, OriginRequestsStat, RequestsStat } from "./savings.tsx";
import { ServedBy } from "./served-by.tsx";
import { UNITS } from "./traffic.ts";
import { UpperTier } from "./upper-tier.tsx";

const UNIT_NAMES = ["requests", "bytes"] as const;

export function CachePage() {
  const unit = UNITS[useChoice("unit", UNIT_NAMES)];
  return (
    <>
      <div class="stats">
        <RequestsStat />
        <HitRatioStat />
        <BytesSavedStat />
        <OriginRequestsStat />
      </div>
      <ServedBy
        title="Served by edge or origin"
        unit={unit}
        controls={<Choices label="Measure in" name="unit" options={UNIT_NAMES} chosen={unit.name} />}
      />
      <Misses unit={unit} />
      <ContentTypes unit={unit} />
      <UpperTier />
      <Purge />
    </>
  );
}
