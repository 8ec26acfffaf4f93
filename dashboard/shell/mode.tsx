import { Badge } from "../components/badge.tsx";
import { SwitchOn } from "../components/next-step.tsx";
import { linkTo } from "../state/place.ts";
import { useStatus } from "../state/status.ts";

const MODES = {
  enforce: { name: "Enforcing", tone: "good" },
  observe: { name: "Observing", tone: "warn" },
  bypass: { name: "Bypassed", tone: "bad" },
} as const;

export function ModeBadge() {
  const { name, tone } = MODES[useStatus().mode];
  return <Badge tone={tone}>{name}</Badge>;
}

/** Across every view, for as long as the firewall stops nothing. */
export function ModeBanner() {
  const { mode, modeSetBy } = useStatus();
  if (mode === "enforce") return null;
  return (
    <aside class={`banner ${MODES[mode].tone}`} aria-label="Mode">
      {mode === "observe" ? (
        <>
          <strong>Merlon is observing: nothing is blocked.</strong> It records what it would have stopped.
        </>
      ) : (
        <>
          <strong>Merlon is bypassed: the firewall and the cache are off.</strong> It is a plain proxy.
        </>
      )}{" "}
      {modeSetBy === "MERLON_MODE" ? (
        <>
          The variable <code>MERLON_MODE</code> says so; remove it to go back to the mode in merlon.toml.
        </>
      ) : modeSetBy === "live" ? (
        <>
          A <a href={linkTo({ view: "live" })}>live change</a> says so, and overrides the mode in merlon.toml.
        </>
      ) : (
        <>
          When the events look right, set <code>mode = "enforce"</code> in merlon.toml.
        </>
      )}
    </aside>
  );
}

export function UnderAttackBanner() {
  const { live, mode } = useStatus();
  if (!live.underAttack || mode !== "enforce") return null;
  return (
    <aside class="banner warn" aria-label="Under attack">
      <strong>Under attack: every visitor is challenged.</strong> It ends by itself, or when you{" "}
      <a href={linkTo({ view: "live" })}>undo it</a>.
    </aside>
  );
}

export function AnalyticsBanner() {
  if (useStatus().analytics.enabled) return null;
  return (
    <aside class="banner warn" aria-label="Analytics">
      <strong>Nothing is being recorded, so any figures here are from before.</strong>{" "}
      <SwitchOn feature="store" section="analytics" />
    </aside>
  );
}
