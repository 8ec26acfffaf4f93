import type { Change, FeedStatus, FeedsAnswer, Limited, LimitedAnswer } from "../../../worker/live/wire.ts";
import { Badge } from "../../components/badge.tsx";
import { ChangeButton } from "../../components/change.tsx";
import {
  actionColumn,
  type Column,
  exportOnly,
  minor,
  numberColumn,
  timeColumn,
} from "../../components/columns.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { Untrusted } from "../../components/text.tsx";
import { undoing, useChanges } from "../../state/live.ts";
import { useApi } from "../../state/load.ts";
import { useStatus } from "../../state/status.ts";
import { count, dateAndClock, instant, isoTime } from "../../text/format.ts";
import { describe } from "./describe.ts";

const optionalTime = <Row,>(
  title: string,
  none: string,
  time: (row: Row) => number | undefined,
): Column<Row> => {
  const or =
    <Otherwise,>(format: (time: number) => string, otherwise: Otherwise) =>
    (row: Row) => {
      const at = time(row);
      return at ? format(at) : otherwise;
    };
  return { title, kind: "short", value: or(isoTime, null), show: or(dateAndClock, none) };
};

const CHANGE_COLUMNS: Column<Change>[] = [
  {
    title: "Change",
    kind: "long",
    value: (change) => describe(change).join(": "),
    show(change) {
      const [kind, subject] = describe(change);
      return (
        <>
          <strong>{kind}</strong> <Untrusted text={subject} />
          {change.fault && (
            <span class="second">
              <Badge tone="warn">Not in force</Badge> <Untrusted text={change.fault.replaceAll("\n", " ")} />
            </span>
          )}
        </>
      );
    },
  },
  minor({ title: "Reason", kind: "long", value: ({ reason }) => reason ?? null }),
  minor(timeColumn("Made", dateAndClock, ({ at }) => at)),
  minor(optionalTime("Ends", "When undone", ({ until }) => until)),
  actionColumn("Undo", (change) => <ChangeButton label="Undo" call={undoing(change)} always />),
];

export function InForce() {
  const load = useChanges();
  return (
    <TablePanel
      title="Live changes"
      hint={
        <>
          Newest first. <code>merlon pull</code> prints them for merlon.toml
        </>
      }
      load={load}
      rows={load.data?.changes}
      columns={CHANGE_COLUMNS}
      keyOf={({ id }) => id}
      firstRows={12}
      recorded={false}
      empty="None. Only merlon.toml is in force."
    />
  );
}

const LIMITED_COLUMNS: Column<Limited>[] = [
  { title: "Address", kind: "long", value: ({ address }) => address ?? "(unknown)" },
  { title: "Rule", kind: "long", value: ({ rule }) => rule },
  minor(timeColumn("Until", instant, ({ until }) => until)),
  actionColumn("Free", ({ key }) => (
    <ChangeButton label="Free" call={["DELETE", `/limited?key=${encodeURIComponent(key)}`]} />
  )),
];

export function RateLimited() {
  const { enabled } = useStatus().live;
  const load = useApi<LimitedAnswer>(enabled ? "/limited" : undefined);
  return (
    <TablePanel
      title="Rate-limited"
      hint="Freeing one starts its count again"
      width={6}
      load={enabled ? load : { data: {}, busy: false }}
      rows={load.data?.limited}
      columns={LIMITED_COLUMNS}
      keyOf={({ key }) => key}
      recorded={false}
      empty={
        enabled ? "No rate limit is holding anyone." : "They are listed only while the live layer is on."
      }
    />
  );
}

const FEED_COLUMNS: Column<FeedStatus>[] = [
  {
    title: "List",
    kind: "long",
    value: ({ list }) => list,
    show: ({ list, url, error, items }) => (
      <>
        {list}{" "}
        <Badge tone={error ? "bad" : items ? "good" : "plain"}>
          {error ? "failing" : items ? "loaded" : "not loaded"}
        </Badge>
        <span class="second">
          <Untrusted text={error ?? url} />
        </span>
      </>
    ),
  },
  exportOnly({ title: "Error", kind: "text", value: ({ error }) => error ?? null }),
  numberColumn("Entries", count, ({ items }) => items ?? null),
  minor(optionalTime("Checked", "Never", ({ checkedAt }) => checkedAt)),
  actionColumn("Fetch", ({ list }) => (
    <ChangeButton label="Fetch" call={["POST", `/feeds/${encodeURIComponent(list)}`, {}]} always />
  )),
];

export function Feeds() {
  const load = useApi<FeedsAnswer>("/feeds");
  return (
    <TablePanel
      title="Feeds"
      hint="One that fails keeps its last good copy"
      width={6}
      load={load}
      rows={load.data?.feeds}
      columns={FEED_COLUMNS}
      keyOf={({ list }) => list}
      recorded={false}
      empty={
        <>
          No list in merlon.toml has a <code>url</code>.
        </>
      }
    />
  );
}
