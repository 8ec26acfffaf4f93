import type { Proposal, Sample, TuneAnswer } from "../../../worker/tune/wire.ts";
import { AdviceNote } from "../../components/advice.tsx";
import { ChangeButton } from "../../components/change.tsx";
import { type Column, minor, numberColumn } from "../../components/columns.tsx";
import { Marked } from "../../components/finding.tsx";
import { Message } from "../../components/message.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { Untrusted } from "../../components/text.tsx";
import { useApi } from "../../state/load.ts";
import { useStatus } from "../../state/status.ts";
import { count, counted } from "../../text/format.ts";

const COLUMNS: Column<Proposal>[] = [
  {
    title: "Where",
    kind: "long",
    value: ({ methods, host, paths }) => `${methods.join(", ")} ${host}${paths.join(", ")}`,
  },
  { title: "Field or rule", kind: "long", value: ({ targets }) => targets.join(", ") },
  minor(numberColumn("Requests", count, ({ requests }) => requests)),
  minor(numberColumn("Clients", count, ({ clients }) => clients)),
];

export function Proposals() {
  const { enabled } = useStatus().analytics;
  const load = useApi<TuneAnswer>(enabled ? "/tune" : undefined);
  const { flagged = 0, covered = 0, heldBack = [], notes = [] } = load.data ?? {};
  return (
    <TablePanel
      title="Proposed exceptions"
      hint="What several clients were flagged for in the last week, and may be innocent"
      load={enabled ? load : { data: {}, busy: false }}
      rows={load.data?.proposals}
      columns={COLUMNS}
      keyOf={({ toml }) => toml}
      detail={{ label: "Review", show: (proposal) => <Review proposal={proposal} /> }}
      empty="Nothing to propose."
    >
      <div class="stack tight muted small">
        {flagged > 0 && (
          <p>
            {counted(flagged, "request")} flagged, and {count(covered)} of them allowed by now.
          </p>
        )}
        {[
          ...heldBack.map(
            ({ requests, explanation }) => `${counted(requests, "request")} left out: ${explanation}`,
          ),
          ...notes,
        ].map((note) => (
          <p key={note}>
            <Message text={note} />
          </p>
        ))}
      </div>
    </TablePanel>
  );
}

function Review({ proposal }: { proposal: Proposal }) {
  const { route, body, samples, alsoPasses } = proposal;
  return (
    <div class="halves">
      <div class="stack">
        <Samples title="What was flagged" samples={samples} />
        {alsoPasses.requests > 0 && (
          <Samples
            title={`It would also pass ${counted(alsoPasses.requests, "request")} that may be hostile`}
            samples={alsoPasses.samples}
          />
        )}
      </div>
      <div class="stack">
        <AdviceNote advice={proposal} />
        <ChangeButton label="Apply" call={["POST", `/${route}`, { ...body, reason: "Proposed by tuning" }]} />
      </div>
    </div>
  );
}

function Samples({ title, samples }: { title: string; samples: Sample[] }) {
  return (
    <>
      <h3>{title}</h3>
      {samples.map(({ method, path, target, excerpt }, index) => (
        <p key={index} class="sample">
          <span class="second">
            <Untrusted text={`${method} ${path}, ${target}`} />
          </span>
          {excerpt && <Marked excerpt={excerpt} />}
        </p>
      ))}
    </>
  );
}
