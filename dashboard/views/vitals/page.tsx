import { useChoice } from "../../state/place.ts";
import { VitalCards } from "./cards.tsx";
import { Culprits } from "./culprits.tsx";
import { Errors } from "./errors.tsx";
import { METRICS } from "./metrics.tsx";
import { Rejections } from "./rejections.tsx";
import { Segments } from "./segments.tsx";
import { SetUp } from "./set-up.tsx";
import { Timings } from "./timings.tsx";
import { Trend } from "./trend.tsx";

export function VitalsPage() {
  const metric = useChoice("vital", METRICS);
  return (
    <>
      <VitalCards chosen={metric} />
      <Trend metric={metric} />
      <Segments metric={metric} />
      <div class="column width-7">
        <Culprits />
        <Errors />
      </div>
      <Timings />
      <SetUp />
      <Rejections />
    </>
  );
}
