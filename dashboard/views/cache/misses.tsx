import type { Row } from "../../../worker/analytics/wire.ts";
import type { RulesAnswer } from "../../../worker/trace/wire.ts";
import { cacheRuleFor } from "../../advice/cache-rule.ts";
import { AdviceNote } from "../../components/advice.tsx";
import { labelColumn, minor, numberColumn } from "../../components/columns.tsx";
import { NoTraffic } from "../../components/next-step.tsx";
import { Failure, Loading } from "../../components/panel.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { both, useApi, useQuery } from "../../state/load.ts";
import { capitalised } from "../../text/names.ts";
import type { Unit } from "./traffic.ts";

/** Requests that waited for the origin, though their method can be cached. */
const MISSED = { "cache!": ["", "hit", "stale"], "tier!": "upper", "reason!": "method" };

export function Misses({ unit: { name, sort, amount, format } }: { unit: Unit }) {
  const load = useQuery("requests", { ...MISSED, group: "host,path,reason", sort, limit: 100 });
  return (
    <TablePanel
      title="Top URLs that miss"
      hint="Requests that waited for the origin, if only to confirm a copy. Each has its reason, and the rule that would fix it"
      load={load}
      rows={load.data?.rows}
      columns={[
        labelColumn("path"),
        minor(labelColumn("host", "short")),
        labelColumn("reason", "short"),
        numberColumn(capitalised(name), format, amount),
      ]}
      weight={(row) => amount(row) ?? 0}
      detail={{ label: "Fix", show: ({ labels }) => <MissAdvice {...labels} /> }}
      empty={<NoTraffic what="misses" from="cache" />}
    />
  );
}

/** Whether a rule would help also depends on the status, which is one dimension more than a query can group by. */
function MissAdvice({ host = "", path = "", reason = "" }: Row<"requests">["labels"]) {
  const { data, error } = both(
    useQuery("requests", { ...MISSED, host, path, reason, group: "status", limit: 1 }),
    useApi<RulesAnswer>("/rules"),
  );
  if (!data) return error ? <Failure cause={error} /> : <Loading />;
  const { status = "200" } = data.rows[0]?.labels ?? {};
  return <AdviceNote advice={cacheRuleFor({ host, path, reason, status }, data.other.rules)} />;
}
