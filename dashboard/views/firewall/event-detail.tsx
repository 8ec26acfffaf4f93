import type { StoredEvent } from "../../../worker/analytics/wire.ts";
import { narrowestException } from "../../advice/exception.ts";
import { AdviceNote } from "../../components/advice.tsx";
import { Facts } from "../../components/facts.tsx";
import { Attack, Excerpt } from "../../components/finding.tsx";
import { Untrusted, Value } from "../../components/text.tsx";
import { go } from "../../state/place.ts";
import { useStatus } from "../../state/status.ts";
import { instant } from "../../text/format.ts";
import { pickEvent } from "../rules/draft.ts";
import { EventActions } from "./event-actions.tsx";

export function EventDetail({ event }: { event: StoredEvent }) {
  const { finding, country, network } = event;
  const exception = narrowestException(event, useStatus().waf);

  function trace(): void {
    pickEvent(event);
    go({ view: "rules", by: undefined, request_id: undefined });
  }

  return (
    <div class="halves">
      <div class="stack">
        <EventActions event={event} exception={exception?.live} />
        <Facts
          of={{
            Reason: <Untrusted text={event.reason} />,
            Attack: finding && <Attack finding={finding} />,
            Field: finding && <Value of="field" value={finding.field} />,
            Value: finding && <Excerpt finding={finding} />,
            Request: (
              <>
                <Value of="method" value={event.method} /> <Value of="host" value={event.host} />
                <Value of="path" value={event.path} />
              </>
            ),
            Answer: `${event.status}, on ${instant(event.time)}`,
            Score: event.score,
            Address: event.address,
            Country: country && <Value of="country" value={country} />,
            Network: network && <Value of="network" value={network} />,
            "User agent": event.userAgent && <Untrusted text={event.userAgent} />,
            "Request id": <code>{event.requestId}</code>,
          }}
        />
        <div>
          <button type="button" onClick={trace}>
            Trace in the playground
          </button>
        </div>
      </div>
      {exception && (
        <div class="stack">
          <h3>The narrowest exception</h3>
          <AdviceNote advice={exception} />
        </div>
      )}
    </div>
  );
}
