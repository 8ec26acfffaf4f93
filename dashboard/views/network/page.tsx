import { Choices } from "../../components/choices.tsx";
import { useChoice } from "../../state/place.ts";
import { Endpoints } from "./endpoints.tsx";
import { SpeedStats, SpeedTests } from "./speed-tests.tsx";

const PLACES = ["network", "country"] as const;

export function NetworkPage() {
  const by = useChoice("by", PLACES);
  const controls = <Choices label="Group by" name="by" options={PLACES} chosen={by} />;
  return (
    <>
      <SpeedStats />
      <SpeedTests dimensions={PLACES} />
      <Endpoints by={by} controls={controls} />
    </>
  );
}
