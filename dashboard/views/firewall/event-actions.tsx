import type { StoredEvent } from "../../../worker/analytics/wire.ts";
import type { Change } from "../../../worker/live/wire.ts";
import type { LiveException } from "../../advice/exception.ts";
import { BanButton, BanDuration, ChangeButton, WhyNoChanges } from "../../components/change.tsx";
import { undoing, useChanges } from "../../state/live.ts";

const canonical = ({ expression, fields, action_parameters }: Record<string, unknown>) =>
  JSON.stringify([expression, fields, action_parameters]);

function isSame(change: Change, { body }: LiveException): boolean {
  const made = change.kind === "rule" ? change.rule : change.kind === "exception" && change.exception;
  return made && !change.fault && canonical(made) === canonical(body);
}

interface Props {
  event: StoredEvent;
  exception: LiveException | undefined;
}

export function EventActions({ event, exception }: Props) {
  const { data } = useChanges();
  const changes = data?.changes ?? [];
  return (
    <>
      <WhyNoChanges />
      <div class="row">
        {data && <Allow {...{ event, exception, changes }} />}
        {event.address && (
          <>
            <BanButton
              group="address"
              client={event.address}
              reason={`Banned for ${event.requestId}`}
              changes={changes}
            />
            <BanDuration />
          </>
        )}
      </div>
    </>
  );
}

function Allow({ event, exception, changes }: Props & { changes: Change[] }) {
  if (!exception) return null;
  // Live rules run oldest first, so a new one could not skip it.
  const rule = changes.find((change) => change.kind === "rule" && change.rule.id === event.rule);
  if (rule) return <ChangeButton label="Undo the rule" state="A live rule" call={undoing(rule)} />;
  const allowed = changes.find((change) => isSame(change, exception));
  if (allowed) return <ChangeButton label="Undo" state="Allowed" call={undoing(allowed)} />;
  const body = { ...exception.body, reason: `False alarm ${event.requestId}` };
  return (
    <ChangeButton label="Allow this" caution={exception.caution} call={["POST", exception.route, body]} />
  );
}
