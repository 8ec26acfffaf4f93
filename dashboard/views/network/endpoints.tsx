import type { ComponentChildren } from "preact";
import type { EndpointsAnswer, Row } from "../../../worker/analytics/wire.ts";
import { Badge } from "../../components/badge.tsx";
import {
  type Column,
  exportOnly,
  labelColumn,
  minor,
  numberColumn,
  valueColumn,
} from "../../components/columns.tsx";
import { Snippet } from "../../components/snippet.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { Value } from "../../components/text.tsx";
import { useApi } from "../../state/load.ts";
import { useSelection } from "../../state/selection.ts";
import { useStatus } from "../../state/status.ts";
import { count, duration } from "../../text/format.ts";
import { NoViews } from "../vitals/metrics.tsx";

type Place = "network" | "country";
type Probes = Row<"probes"> & { place: string; fastest: boolean };

const EXAMPLE = `[[speedtest.compare.endpoints]]
name = "cdn-a"
url = "https://cdn-a.example/100kb.bin"
`;

const timing = (title: string, measure: "connect" | "ttfb" | "ttlb", statistic: "mean" | "p95") =>
  numberColumn(title, duration, ({ measures }: Probes) => measures[measure][statistic]);

const COLUMNS: Column<Probes>[] = [
  {
    ...labelColumn("endpoint"),
    show: ({ labels, fastest }) => (
      <>
        <Value of="endpoint" value={labels.endpoint} /> {fastest && <Badge tone="good">fastest</Badge>}
      </>
    ),
  },
  exportOnly({ title: "Fastest", kind: "short", value: ({ fastest }) => (fastest ? "yes" : "no") }),
  minor(numberColumn("Samples", count, ({ samples }) => samples)),
  minor(timing("Connect", "connect", "mean")),
  exportOnly(timing("Connect p95", "connect", "p95")),
  minor(timing("First byte", "ttfb", "mean")),
  exportOnly(timing("First byte p95", "ttfb", "p95")),
  timing("Last byte", "ttlb", "mean"),
  minor(timing("Last byte p95", "ttlb", "p95")),
];

export function Endpoints({ by, controls }: { by: Place; controls: ComponentChildren }) {
  const listed = useStatus().speedtest.endpoints.length > 0;
  const load = useApi<EndpointsAnswer>("/endpoints", { ...useSelection(), by });
  const rows = load.data?.places.flatMap(({ place, fastest, endpoints }) =>
    endpoints.map((row) => ({ ...row, place, fastest: row.labels.endpoint === fastest })),
  );
  return (
    <TablePanel
      title="Endpoint comparison"
      hint={`Mean times for visitors to fetch 100 KB from each${load.data?.more ? `. Only the ${load.data.places.length} busiest places are here: filter to see others` : ""}`}
      {...{ load, rows, controls }}
      columns={[valueColumn(by, ({ place }: Probes) => place), ...COLUMNS]}
      firstRows={16}
      keyOf={({ place, labels }) => `${place} ${labels.endpoint}`}
      empty={
        listed ? (
          <NoViews>
            No visitor timed the endpoints in this time range. Pick a longer one, or raise sample_rate under
            [speedtest.compare].
          </NoViews>
        ) : (
          "List your CDNs or regions, and the beacon times them from a sample of visitors."
        )
      }
    >
      {!listed && rows?.length === 0 && <Snippet title="For each, in merlon.toml" text={EXAMPLE} />}
    </TablePanel>
  );
}
