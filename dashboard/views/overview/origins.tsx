import { Badge } from "../../components/badge.tsx";
import { type Column, exportOnly, minor, numberColumn, valueColumn } from "../../components/columns.tsx";
import { NoTraffic } from "../../components/next-step.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { count, duration, percent, shareOf } from "../../text/format.ts";
import { type Server, useServers } from "./servers.ts";

const TONES = { up: "good", failing: "bad", down: "bad", idle: "plain" } as const;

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
  minor(numberColumn("p75", duration, ({ p75 }) => p75)),
];

export function Origins() {
  const load = useServers();
  return (
    <TablePanel
      title="Origin health"
      hint="A 5xx counts as failed, and so does a try that another server made good"
      width={6}
      load={load}
      rows={load.data?.servers}
      columns={COLUMNS}
      empty={<NoTraffic what="requests to an origin" />}
    />
  );
}
