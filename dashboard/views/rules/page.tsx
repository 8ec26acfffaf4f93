import type { RulesAnswer } from "../../../worker/trace/wire.ts";
import { useApi } from "../../state/load.ts";
import { RulesInForce } from "./live-rules.tsx";
import { Playground } from "./playground.tsx";

export function RulesPage() {
  const rules = useApi<RulesAnswer>("/rules");
  return (
    <>
      <Playground rules={rules} />
      <RulesInForce rules={rules} />
    </>
  );
}
