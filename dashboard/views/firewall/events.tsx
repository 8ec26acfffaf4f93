import { DAY } from "../../../worker/analytics/time.ts";
import type { EventsAnswer, StoredEvent } from "../../../worker/analytics/wire.ts";
import { Badge } from "../../components/badge.tsx";
import { type Column, exportOnly, minor, timeColumn, valueColumn } from "../../components/columns.tsx";
import { Excerpt } from "../../components/finding.tsx";
import { NoTraffic } from "../../components/next-step.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { Value } from "../../components/text.tsx";
import { useApi } from "../../state/load.ts";
import { usePlace } from "../../state/place.ts";
import { useCoveredRange, useSelection } from "../../state/selection.ts";
import { useStatus } from "../../state/status.ts";
import { counted, instant } from "../../text/format.ts";
import { EventDetail } from "./event-detail.tsx";
import { RequestIdSearch } from "./search.tsx";

const LIMIT = 200;
const TONES = { block: "bad", challenge: "warn", log: "plain", skip: "good" } as const;

const unshown = (title: string, value: (event: StoredEvent) => string | number | undefined) =>
  exportOnly<StoredEvent>({ title, kind: "text", value: (event) => value(event) ?? null });

const COLUMNS: Column<StoredEvent>[] = [
  minor(timeColumn("Time", instant, ({ time }) => time)),
  {
    title: "Action",
    kind: "short",
    value: ({ action, enforced }) => (enforced ? action : `would ${action}`),
    show: ({ action, enforced }) => (
      <Badge tone={enforced ? TONES[action] : "plain"}>
        {!enforced && "would "}
        <Value of="action" value={action} />
      </Badge>
    ),
  },
  valueColumn("rule", ({ rule }) => rule, "short"),
  valueColumn("path", ({ path }) => path),
  minor({
    title: "Field and span",
    kind: "text",
    show: ({ finding }) =>
      finding && (
        <>
          <Value of="field" value={finding.field} /> {finding.excerpt && <Excerpt finding={finding} />}
        </>
      ),
  }),
  unshown("Field", ({ finding }) => finding?.field),
  unshown("Span", ({ finding }) => finding?.excerpt?.match),
  unshown("Attack", ({ finding }) => finding?.attack),
  unshown("Effect", ({ finding }) => finding?.reason),
  unshown("Score", ({ score }) => score),
  unshown("Reason", ({ reason }) => reason),
  unshown("Request id", ({ requestId }) => requestId),
  unshown("Method", ({ method }) => method),
  unshown("Host", ({ host }) => host),
  unshown("Status", ({ status }) => status),
  unshown("Address", ({ address }) => address),
  unshown("Country", ({ country }) => country),
  unshown("Network", ({ network }) => network),
  unshown("User agent", ({ userAgent }) => userAgent),
];

export function Events() {
  const requestId = usePlace().get("request_id");
  const selection = useSelection();
  const load = useApi<EventsAnswer>(
    "/events",
    requestId ? { request_id: requestId } : { ...selection, limit: LIMIT },
  );
  // It is part of each row's key, so that what a search finds starts open.
  const found = Boolean(requestId) && !load.busy;
  const newest =
    load.data?.more &&
    `The newest ${LIMIT}, here and in the CSV file. For older ones, filter or drag across the chart`;
  const keptDays = useStatus().analytics.retentionDays.events;
  const expired =
    useCoveredRange().from < Date.now() - keptDays * DAY &&
    `Single events are kept for ${counted(keptDays, "day")}, so older ones are in the totals only`;
  const notFound = (
    <>
      No event has this id. It may be mistyped, sampled away or older than the store keeps;{" "}
      <code>merlon explain ID</code> still gives its time and rule.
    </>
  );
  return (
    <TablePanel
      title="Events"
      hint={
        requestId
          ? "One request, whatever the filters and time range"
          : newest || expired || "Open one to allow it, or to ban its sender"
      }
      controls={<RequestIdSearch current={requestId} />}
      load={load}
      rows={load.data?.events}
      columns={COLUMNS}
      firstRows={12}
      keyOf={(event) => `${found} ${event.requestId} ${event.rule} ${event.action}`}
      detail={{ label: "Details", show: (event) => <EventDetail event={event} />, startOpen: found }}
      empty={requestId ? notFound : <NoTraffic what="firewall events" from="firewall" />}
    />
  );
}
