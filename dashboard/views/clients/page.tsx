import {
  CLIENT_GROUPS,
  CLIENT_SORTS,
  type Client,
  type ClientGroup,
  type ClientsAnswer,
  isWhole,
} from "../../../worker/analytics/clients/wire.ts";
import { BanButton, BanDuration, WhyNoChanges } from "../../components/change.tsx";
import { Choices } from "../../components/choices.tsx";
import {
  actionColumn,
  type Column,
  exportOnly,
  minor,
  numberColumn,
  timeColumn,
} from "../../components/columns.tsx";
import { Facts } from "../../components/facts.tsx";
import { NoTraffic, SwitchOn } from "../../components/next-step.tsx";
import { Empty, Panel } from "../../components/panel.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { Untrusted } from "../../components/text.tsx";
import { useChanges } from "../../state/live.ts";
import { useApi } from "../../state/load.ts";
import { useChoice } from "../../state/place.ts";
import { useFilters, useSelection } from "../../state/selection.ts";
import { useStatus } from "../../state/status.ts";
import { count, counted, dateAndClock } from "../../text/format.ts";
import { capitalised, decoded } from "../../text/names.ts";

const TITLE = "Busiest clients";
const NAMES: Record<ClientGroup, string> = {
  address: "Address",
  range: "Range",
  network: "Network",
  user_agent: "User agent",
};

const requestOf = ({ method, path, status }: Client["paths"][number]) =>
  `${method} ${decoded(path)} → ${status}`;

export function ClientsPage() {
  const { clients, analytics } = useStatus();
  if (clients.enabled && analytics.enabled) return <Clients />;
  return (
    <Panel title={TITLE}>
      <Empty>
        <SwitchOn feature="record of clients" section="clients" /> Merlon then keeps addresses for{" "}
        {counted(clients.retentionHours, "hour")}.
      </Empty>
    </Panel>
  );
}

function Clients() {
  const chosen = useChoice("by", CLIENT_GROUPS);
  const sort = useChoice("sort", CLIENT_SORTS);
  const { from, to } = useSelection() as { from: string | number; to?: number };
  const load = useApi<ClientsAnswer>("/clients", { group: chosen, sort, from, to, limit: 100 });
  const changes = useChanges().data?.changes ?? [];
  const ignored = Object.keys(useFilters());
  const { address: own, clients } = useStatus();
  // Until the next answer comes, the rows are those of the last choice, and Ban must treat them so.
  const group = load.data?.group ?? chosen;

  const columns: Column<Client>[] = [
    {
      title: NAMES[group],
      kind: "long",
      value: ({ client }) => client,
      show: ({ client, paths: [commonest] }) => (
        <>
          <Untrusted text={client} /> {client === own && <span class="muted">(you)</span>}
          <span class="second">{commonest && <Untrusted text={requestOf(commonest)} />}</span>
        </>
      ),
    },
    // A phone has room for one figure, which must be the one that the rows are sorted by.
    ...CLIENT_SORTS.map((figure) => {
      const column = numberColumn(capitalised(figure), count, (client: Client) => client[figure]);
      return figure === sort ? column : minor(column);
    }),
    minor(timeColumn("Last seen", dateAndClock, ({ lastSeen }) => lastSeen)),
    exportOnly({
      title: "Commonest request",
      kind: "text",
      value: ({ paths: [first] }) => (first ? requestOf(first) : null),
    }),
    actionColumn("Ban", ({ client }) => (
      <BanButton {...{ group, client, changes }} reason="Banned from the Clients view" />
    )),
  ];
  return (
    <>
      <WhyNoChanges />
      <div class="row spread">
        <Choices
          label="Group by"
          name="by"
          options={CLIENT_GROUPS}
          chosen={chosen}
          nameOf={(name) => NAMES[name]}
        />
        <BanDuration />
      </div>
      <TablePanel
        title={TITLE}
        hint={`Allowed traffic too. Failed is a 4xx from the site. Addresses are kept for ${counted(clients.retentionHours, "hour")}`}
        controls={<Choices label="Sort by" name="sort" options={CLIENT_SORTS} chosen={sort} />}
        load={{ ...load, data: load.data && { estimated: load.data.estimated, ignored } }}
        rows={load.data?.clients}
        columns={columns}
        firstRows={12}
        weight={(client) => client[sort]}
        keyOf={({ client }) => `${group} ${client}`}
        detail={{ label: "Details", show: (client) => <Detail {...{ client, group }} /> }}
        empty={
          <NoTraffic
            what={`${sort === "requests" ? "" : `${sort} `}requests with a known ${NAMES[group].toLowerCase()}`}
          />
        }
      >
        {load.data && <p class="muted small">{coverage(load.data)}</p>}
      </TablePanel>
    </>
  );
}

function coverage({ group, from, requests, unknown, maxUndercount }: ClientsAnswer): string {
  return [
    `${counted(requests, "request")} since ${dateAndClock(from)}.`,
    unknown > 0 && `${count(unknown)} had no known ${NAMES[group].toLowerCase()}.`,
    maxUndercount > 0 && `Any client may have made up to ${count(maxUndercount)} more than is shown.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function Detail({ client, group }: { client: Client; group: ClientGroup }) {
  const lines = <Item extends { requests: number }>(items: Item[], nameOf: (item: Item) => string) =>
    items.length > 0 &&
    items.map((item) => (
      <div key={nameOf(item)}>
        <span class="muted">
          {isWhole(items, client) || "at least "}
          {count(item.requests)} ×
        </span>{" "}
        <Untrusted text={nameOf(item)} />
      </div>
    ));
  return (
    <div class="halves">
      <Facts
        of={{
          Paths: lines(client.paths, requestOf),
          Statuses: lines(client.statuses, ({ status }) => String(status)),
        }}
      />
      <Facts
        of={{
          Addresses: group !== "address" && lines(client.addresses, ({ address }) => address),
          Network: client.network && <Untrusted text={client.network} />,
          "Last agent": client.userAgent && <Untrusted text={client.userAgent} />,
        }}
      />
    </div>
  );
}
