import type { Answer } from "../../../worker/analytics/wire.ts";
import type { ServerHealth } from "../../../worker/endpoints/status-wire.ts";
import { Badge } from "../../components/badge.tsx";
import { type Column, exportOnly, minor, numberColumn, valueColumn } from "../../components/columns.tsx";
import { NoTraffic } from "../../components/next-step.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { both, useQuery } from "../../state/load.ts";
import { useStatus } from "../../state/status.ts";
import { count, duration, percent, shareOf } from "../../text/format.ts";

const TONES = { up: "good", down: "bad", idle: "plain" } as const;

interface Server {
  pool: string;
  backend: string;
  /** As the isolate that answered has found it. It is idle if that one has not used it. */
  state: keyof typeof TONES;
  requests: number;
  failures: number;
  p75: number | null;
}

const COLUMNS: Column<Server>[] = [
  valueColumn("backend", ({ backend }) => backend),
  exportOnly(valueColumn("pool", ({ pool }) => pool)),
  {
    title: "State",
    kind: "short",
    value: ({ state }) => state,
    show: ({ state }) => <Badge tone={TONES[state]}>{state}</Badge>,
  },
  minor(numberColumn("Requests", count, ({ requests }) => requests)),
  numberColumn("Failed", percent, ({ failures, requests }) => shareOf(failures, requests)),
  numberColumn("p75", duration, ({ p75 }) => p75),
];

export function Origins() {
  const { origins } = useStatus();
  const group = "pool,backend";
  const load = both(useQuery("origins", { group }), useQuery("origins", { group, "result!": "ok" }));
  return (
    <TablePanel
      title="Origin health"
      width={6}
      load={load}
      rows={load.data && serversOf(origins, load.data, load.data.other)}
      columns={COLUMNS}
      empty={<NoTraffic what="requests to an origin" />}
    />
  );
}

function serversOf(live: ServerHealth[], all: Answer<"origins">, failed: Answer<"origins">): Server[] {
  const keyOf = ({ pool, backend }: { pool?: string; backend?: string }) => JSON.stringify([pool, backend]);
  const named = new Map(
    [...all.rows.map(({ labels }) => labels), ...live].map((server) => [keyOf(server), server]),
  );
  return [...named].map(([key, { pool = "", backend = "" }]) => {
    const rowIn = ({ rows }: Answer<"origins">) => rows.find(({ labels }) => keyOf(labels) === key);
    const health = live.find((server) => keyOf(server) === key);
    return {
      pool,
      backend,
      state: health?.requests ? health.state : "idle",
      requests: rowIn(all)?.count ?? 0,
      failures: rowIn(failed)?.count ?? 0,
      p75: rowIn(all)?.measures.time.p75 ?? null,
    };
  });
}
