import { useState } from "preact/hooks";
import type { ListedRule, RulesAnswer } from "../../../worker/trace/wire.ts";
import { Badge } from "../../components/badge.tsx";
import { type Column, exportOnly, minor, numberColumn, valueColumn } from "../../components/columns.tsx";
import { Facts } from "../../components/facts.tsx";
import { Snippet } from "../../components/snippet.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { Value } from "../../components/text.tsx";
import { type Load, useQuery } from "../../state/load.ts";
import { effectOf, useFilters } from "../../state/selection.ts";
import { useStatus } from "../../state/status.ts";
import { count } from "../../text/format.ts";
import { edit } from "./draft.ts";

type RuleRow = ListedRule & { phaseTitle: string; hits: number | null };

const HINT =
  "In the order that they run. A hit is a request that matched, even if it passed: one within a rate limit, or already past a challenge";

const COLUMNS: Column<RuleRow>[] = [
  {
    ...valueColumn("rule", ({ id }: RuleRow) => id),
    show: ({ id, enabled, live, description, expression }) => (
      <>
        <Value of="rule" value={id} /> {!enabled && <Badge tone="plain">disabled</Badge>}
        {live && <Badge tone="warn">not in the file</Badge>}
        <span class="second">{description ?? expression}</span>
      </>
    ),
  },
  minor({ title: "Phase", kind: "short", value: ({ phaseTitle }) => phaseTitle }),
  minor(valueColumn("action", ({ action }) => action, "short")),
  numberColumn("Hits", count, ({ hits }) => hits),
  exportOnly({ title: "Enabled", kind: "short", value: ({ enabled }) => (enabled ? "yes" : "no") }),
  exportOnly({ title: "Expression", kind: "text", value: ({ expression }) => expression }),
];

export function RulesInForce({ rules }: { rules: Load<RulesAnswer> }) {
  const [search, setSearch] = useState("");
  const { rule: onlyRule, action: onlyAction } = useFilters();
  const counts = useQuery("rules", { group: "rule", limit: 1000 });
  const hits = new Map(counts.data?.rows.map(({ labels, count }) => [labels.rule, count]));
  const { enabled: isRecording } = useStatus().analytics;
  // Past the limit, a rule that is missing from the answer may still have hits.
  const unlisted = isRecording && counts.data && counts.data.groups <= hits.size ? 0 : null;
  const titles = new Map(rules.data?.phases.map(({ phase, title }) => [phase, title]));
  const rows = rules.data?.rules
    .filter(({ id, action }) => (onlyRule ?? id) === id && (!onlyAction || onlyAction === effectOf(action)))
    .filter(({ id, description = "", expression }) =>
      `${id} ${description} ${expression}`.toLowerCase().includes(search.toLowerCase()),
    )
    .map((rule) => ({
      ...rule,
      phaseTitle: titles.get(rule.phase) ?? rule.phase,
      hits: hits.get(rule.id) ?? unlisted,
    }));

  return (
    <TablePanel
      title="Rules in force"
      hint={counts.error ? `Hits could not be loaded. ${counts.error}` : HINT}
      controls={
        <div class="search">
          <input
            type="search"
            placeholder="Search rules"
            aria-label="Search rules"
            onInput={(event) => setSearch(event.currentTarget.value)}
          />
        </div>
      }
      // The rules are worth showing even when their hits cannot be counted.
      load={{ ...rules, data: rules.data && (counts.data ?? {}), busy: rules.busy || counts.busy }}
      rows={rows}
      columns={COLUMNS}
      firstRows={25}
      recorded={false}
      keyOf={({ id, live }) => `${live} ${id}`}
      detail={{ label: "Details", show: (rule) => <RuleDetail rule={rule} /> }}
      empty={
        search
          ? "No rule holds that text. Try fewer letters."
          : "No rules here. Try one in the playground, then add it to merlon.toml."
      }
    />
  );
}

function RuleDetail({ rule: { expression, description, phaseTitle, action, origin } }: { rule: RuleRow }) {
  function open(): void {
    edit({ expression });
    scrollTo(0, 0);
  }

  return (
    <div class="stack">
      <Facts of={{ Description: description, Phase: phaseTitle, Action: action, Origin: origin }} />
      <Snippet title="Expression" text={expression} />
      <div>
        <button type="button" onClick={open}>
          Edit in the playground
        </button>
      </div>
    </div>
  );
}
