import { WhyNoChanges } from "../../components/change.tsx";
import { useCanChange } from "../../state/live.ts";
import { ChangeForm } from "./form.tsx";
import { Proposals } from "./proposals.tsx";
import { Feeds, InForce, RateLimited } from "./tables.tsx";

export function LivePage() {
  return (
    <>
      <WhyNoChanges />
      {useCanChange() && <ChangeForm />}
      <InForce />
      <RateLimited />
      <Feeds />
      <Proposals />
    </>
  );
}
