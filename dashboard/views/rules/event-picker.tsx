import type { EventsAnswer } from "../../../worker/analytics/wire.ts";
import { useApi } from "../../state/load.ts";
import { useSelection } from "../../state/selection.ts";
import { clock } from "../../text/format.ts";
import { decoded, visible } from "../../text/names.ts";
import { pickEvent } from "./draft.ts";

const SHOWN_PATH_LENGTH = 48;

export function EventPicker() {
  const events = useApi<EventsAnswer>("/events", { ...useSelection(), limit: 30 }).data?.events ?? [];
  if (events.length === 0) return null;
  return (
    <select
      aria-label="Fill in from a firewall event"
      onChange={({ currentTarget: { selectedIndex } }) => {
        const event = events[selectedIndex - 1];
        if (event) pickEvent(event);
      }}
    >
      <option>Fill in from an event…</option>
      {events.map(({ requestId, time, action, rule, method, path }) => (
        <option key={`${requestId} ${rule} ${action}`}>
          {visible(`${clock(time)} ${rule}: ${method} ${decoded(path).slice(0, SHOWN_PATH_LENGTH)}`)}
        </option>
      ))}
    </select>
  );
}
