// Controls that make and undo live changes.
import { useState } from "preact/hooks";
import type { ClientGroup } from "../../worker/analytics/clients/wire.ts";
import type { Change } from "../../worker/live/wire.ts";
import { banInForce, planBan } from "../advice/ban.ts";
import { type Call, type Outcome, undoing, useCanChange, useChange } from "../state/live.ts";
import { useStatus } from "../state/status.ts";
import { createStore, useStore } from "../state/store.ts";
import { dateAndClock } from "../text/format.ts";
import { Badge } from "./badge.tsx";
import { Message } from "./message.tsx";
import { SwitchOn } from "./next-step.tsx";
import { Notice } from "./notice.tsx";

export const DURATIONS = {
  "15 minutes": 900,
  "1 hour": 3600,
  "1 day": 86_400,
  "1 week": 604_800,
  "30 days": 2_592_000,
};

const banSeconds = createStore(DURATIONS["1 hour"]);

/** Says why there are no buttons. */
export function WhyNoChanges() {
  const { live, role } = useStatus();
  if (!live.enabled) {
    return (
      <Notice tone="plain" title="Nothing can be banned or allowed from here.">
        <SwitchOn feature="live layer" section="live" />
      </Notice>
    );
  }
  return role === "admin" ? null : <ReadOnly />;
}

export function ReadOnly() {
  return (
    <Notice tone="plain" title="You are signed in with the read token.">
      To change anything, sign in with <code>MERLON_ADMIN_TOKEN</code>.
    </Notice>
  );
}

export function Problems({ outcome: { error, answer } }: { outcome: Outcome }) {
  const lines = error?.split("\n") ?? answer?.warnings ?? [];
  if (lines.length === 0) return null;
  return (
    <Notice tone={error ? "bad" : "warn"}>
      {lines.map((line) => (
        <span key={line} class="caution">
          <Message text={line} />{" "}
        </span>
      ))}
    </Notice>
  );
}

interface Props {
  label: string;
  call: Call;
  /** With one, the first click only shows it. */
  caution?: string | undefined;
  /** Shown before the button. */
  state?: string | undefined;
  /** For a call that needs only the admin token, and not `[live]`. */
  always?: boolean;
}

export function ChangeButton({ label, call, caution, state, always }: Props) {
  const [outcome, send] = useChange();
  const [asking, setAsking] = useState(false);
  const { role } = useStatus();
  const may = useCanChange() || (always && role === "admin");

  function press(): void {
    const mustAsk = Boolean(caution) && !asking;
    setAsking(mustAsk);
    if (!mustAsk) send(call);
  }

  return (
    <div class="change">
      {state && <Badge tone="plain">{state}</Badge>}
      {may && (
        <button type="button" onClick={press} aria-disabled={outcome.busy ?? false}>
          {asking ? `${label} anyway` : label}
        </button>
      )}
      {asking && (
        <button type="button" class="quiet" onClick={() => setAsking(false)}>
          Cancel
        </button>
      )}
      <div aria-live="polite" class={asking ? "asking" : undefined}>
        {asking ? <Notice tone="warn">{caution}</Notice> : <Problems outcome={outcome} />}
      </div>
    </div>
  );
}

interface BanProps {
  group: ClientGroup;
  client: string;
  /** Events repeat it long after they have lost their address, so it must not name one. */
  reason: string;
  changes: Change[];
}

export function BanButton({ group, client, reason, changes }: BanProps) {
  const plan = planBan(group, client, useStatus().address);
  const seconds = useStore(banSeconds);
  const ban = banInForce(plan, changes);
  if (!ban)
    return (
      <ChangeButton
        label="Ban"
        call={["POST", plan.route, { ...plan.body, seconds, reason }]}
        caution={plan.caution}
      />
    );
  const isWider = ban.kind === "ban" && "address" in plan.body && ban.address !== plan.body.address;
  return (
    <ChangeButton
      label="Unban"
      call={undoing(ban)}
      state={ban.until ? `Banned until ${dateAndClock(ban.until)}` : "Banned"}
      caution={isWider ? `This lifts the ban on all of ${ban.address}.` : undefined}
    />
  );
}

/** How long every Ban button's ban lasts. */
export function BanDuration() {
  const seconds = useStore(banSeconds);
  if (!useCanChange()) return null;
  return (
    <label class="check">
      Bans last
      <select value={seconds} onChange={({ currentTarget }) => banSeconds.set(Number(currentTarget.value))}>
        {Object.entries(DURATIONS).map(([name, value]) => (
          <option key={name} value={value}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}
