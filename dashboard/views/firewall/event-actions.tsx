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

export function EventActions({
  event,
  exception,
}: {
  event: StoredEvent;
  exception: LiveException | undefined;
}) {
  const changes = useChanges().data?.changes ?? [];
  const allowed = exception && changes.find((change) => isSame(change, exception));
  return (
    <>
      <WhyNoChanges />
      <div class="row">
        {allowed ? (
          <ChangeButton label="Undo" state="Allowed" call={undoing(allowed)} />
        ) : (
          exception && (
            <ChangeButton
              label="Allow this"
              caution={exception.caution}
              call={[
                "POST",
                exception.route,
                { ...exception.body, reason: `False alarm ${event.requestId}` },
              ]}
            />
          )
        )}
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
