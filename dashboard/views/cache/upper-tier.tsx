import type { Answer } from "../../../worker/analytics/wire.ts";
import type { Region } from "../../../worker/cache/tiers/regions.ts";
import type { UpperTierStatus } from "../../../worker/cache/tiers/status.ts";
import { Badge } from "../../components/badge.tsx";
import type { Column } from "../../components/columns.tsx";
import { CsvButton } from "../../components/csv-button.tsx";
import { Facts } from "../../components/facts.tsx";
import { Panel } from "../../components/panel.tsx";
import { Snippet } from "../../components/snippet.tsx";
import { Table } from "../../components/table.tsx";
import { useQuery } from "../../state/load.ts";
import { useStatus } from "../../state/status.ts";
import { count, orDash, percent, shareOf } from "../../text/format.ts";
import { capitalised } from "../../text/names.ts";
import { requestsWhere, sparedWhere } from "./traffic.ts";

const TITLE = "Upper tier";

/** Cloudflare's location hints. */
const REGIONS: Record<string, string> = {
  wnam: "Western North America",
  enam: "Eastern North America",
  sam: "South America",
  weur: "Western Europe",
  eeur: "Eastern Europe",
  apac: "Asia-Pacific",
  oc: "Oceania",
  afr: "Africa",
  me: "Middle East",
} satisfies Record<Region, string>;

const COLUMNS: Column<UpperTierStatus["origins"][number]>[] = [
  { title: "Origin", kind: "long", value: ({ pool, anycast }) => (anycast ? `${pool} (anycast)` : pool) },
  { title: "Primary", kind: "long", value: ({ primary }) => REGIONS[primary] ?? primary },
  { title: "Fallback", kind: "long", value: ({ fallback }) => REGIONS[fallback] ?? fallback },
];

export function UpperTier() {
  const { upperTier, mode } = useStatus();
  const { setting, origins } = upperTier;
  const load = useQuery("requests", { group: "tier,cache" });
  const off = setting === "off";
  return (
    <Panel
      title={TITLE}
      width={5}
      controls={<Badge tone={off || mode === "bypass" ? "plain" : "good"}>{capitalised(setting)}</Badge>}
      tools={origins.length > 0 && <CsvButton title={TITLE} columns={COLUMNS} rows={origins} />}
      load={load}
    >
      <div class="stack">
        {off ? (
          <>
            <p class="muted">
              Each data centre asks the origin for its own copy. With an upper tier they share one, at the
              cost of Durable Object requests.
            </p>
            <Snippet title="To switch it on, under [cache] in merlon.toml" text={'tiered = "smart"\n'} />
          </>
        ) : (
          load.data && <Savings answer={load.data} />
        )}
        {origins.length > 0 && <Table label={TITLE} columns={COLUMNS} rows={origins} />}
      </div>
    </Panel>
  );
}

function Savings({ answer }: { answer: Answer<"requests"> }) {
  const hits = requestsWhere(answer, ({ tier }) => tier === "upper");
  const misses = requestsWhere(
    answer,
    ({ tier, cache }) => tier === "origin" && (cache === "miss" || cache === "expired"),
  );
  return (
    <Facts
      of={{
        "Hit ratio": `${orDash(percent, shareOf(hits, hits + misses))} of the ${count(hits + misses)} that the edge missed`,
        "Bytes saved": sparedWhere(answer, ({ tier }) => tier === "upper").text,
      }}
    />
  );
}
