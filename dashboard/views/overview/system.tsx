import type { UsageAnswer } from "../../../worker/analytics/wire.ts";
import { Badge } from "../../components/badge.tsx";
import { Facts } from "../../components/facts.tsx";
import { Panel } from "../../components/panel.tsx";
import { SplitBar } from "../../components/split-bar.tsx";
import { ModeBadge } from "../../shell/mode.tsx";
import { useApi } from "../../state/load.ts";
import { useStatus } from "../../state/status.ts";
import { bytes, count, percent } from "../../text/format.ts";
import { capitalised } from "../../text/names.ts";
import { scorePolicy } from "../firewall/score-policy.ts";
import { useDegradedParts } from "./degraded.ts";

const NEARLY_SPENT = 0.9;
const SETTERS = { file: "merlon.toml", live: "a live change", MERLON_MODE: "MERLON_MODE" };

export function System() {
  const status = useStatus();
  const { modeSetBy, mode, analytics, beacon, upperTier } = status;
  const { data: usage, error } = useApi<UsageAnswer>("/usage");
  const { failing, recovered } = useDegradedParts();
  const degraded = failing.map(({ part }) => part);
  return (
    <Panel title="Status" width={4}>
      <Facts
        of={{
          Mode: (
            <>
              <ModeBadge /> <span class="muted">by {SETTERS[modeSetBy]}</span>
            </>
          ),
          "Attack score": scorePolicy(status),
          "Upper tier": mode === "bypass" ? "Off" : capitalised(upperTier.setting),
          Beacon: beacon.enabled ? "On" : "Off",
          Degraded: degraded.length > 0 ? <Badge tone="warn">{degraded.join(", ")}</Badge> : "Nothing",
          ...(recovered.length > 0 && { "Failed earlier": recovered.join(", ") }),
          ...(usage ? usageFacts(usage, beacon.sampleRate) : { Quota: error ?? "Loading…" }),
          ...(!analytics.enabled && { Sampling: "Nothing is recorded" }),
        }}
      />
    </Panel>
  );
}

function usageFacts(
  { budgeted, requests, rowWrites, sampling, bytes: size }: UsageAnswer,
  beaconRate: number,
) {
  const sampled = Object.entries({ ...sampling, views: sampling.views * beaconRate })
    .filter(([, share]) => share < 1)
    .map(([name, share]) => `${percent(share)} of ${name}`);
  return {
    Sampling: sampled.length > 0 ? `Keeping ${sampled.join(", ")}` : "None: everything is counted",
    "Quota today": budgeted ? (
      <div class="stack tight">
        <Quota name="object requests" {...requests} />
        <Quota name="row writes" {...rowWrites} />
      </div>
    ) : (
      "None applies off Cloudflare"
    ),
    Store: bytes(size),
  };
}

function Quota({ name, used, budget }: { name: string; used: number; budget: number }) {
  const colour = used > budget * NEARLY_SPENT ? "amber" : "teal";
  return (
    <div>
      {count(used)} of {count(budget)} {name}
      <SplitBar parts={[{ name: "Used", value: Math.min(used, budget), colour }]} whole={budget} />
    </div>
  );
}
