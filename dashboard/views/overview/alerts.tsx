import { Notice } from "../../components/notice.tsx";
import { Untrusted } from "../../components/text.tsx";
import { useStatus } from "../../state/status.ts";
import { counted, dateAndClock } from "../../text/format.ts";
import { useDegradedParts } from "./degraded.ts";
import { useServers } from "./servers.ts";

const CONSEQUENCES = new Map([
  ["engine", "Those requests were refused, or let through unchecked if on_error is allow."],
  ["cache", "Those requests went to the origin."],
  ["upper-tier", "Those requests went on to the fallback or the origin."],
  ["purge-log", "While it cannot be read, every request is a miss."],
  ["live-log", "The last known live changes stay in force."],
  ["feeds", "The last good copy of each feed stays in use."],
  ["rate-limits", "Meanwhile each isolate counts alone, so limits are looser."],
  ["challenge-key", "Visitors may be challenged again."],
  ["body-inspection", "Too many uploads were being inspected at once, so those requests got 503."],
  [
    "client-address",
    "Those requests came with no client address, so rules and limits on it could not apply.",
  ],
  ["images", "The original images were served."],
  ["analytics", "Figures here may be low."],
]);

/** What needs the owner's attention now. */
export function Alerts() {
  const { faults, origins } = useStatus();
  // What this isolate knows is all there is if the store is at fault.
  const servers = useServers().data?.servers ?? origins;
  return (
    <>
      {faults.map((fault) => (
        <Notice key={fault} tone="bad" title="A variable was passed over.">
          {fault}
        </Notice>
      ))}
      {servers
        .filter(({ state }) => state === "down")
        .map(({ pool, backend }) => (
          <Notice key={`${pool} ${backend}`} tone="bad" title="An origin is down.">
            {backend} gave no answer when it was last tried. Check that it is running; Merlon will try it
            again by itself.
          </Notice>
        ))}
      {servers
        .filter(({ state }) => state === "failing")
        .map(({ pool, backend }) => (
          <Notice key={`${pool} ${backend}`} tone="bad" title="An origin is failing.">
            Half or more of the latest requests to {backend} got a 5xx or no answer. Its own log should have
            the cause.
          </Notice>
        ))}
      {useDegradedParts().failing.map(({ part, cause, count, lastAt }) => (
        <Notice key={part} tone="warn" title={`Degraded: ${part}.`}>
          {counted(count, "failure")}, the last around {dateAndClock(lastAt)}. {CONSEQUENCES.get(part)}
          <span class="second">
            <Untrusted text={cause} />
          </span>
        </Notice>
      ))}
    </>
  );
}

export function AdminHostAdvice() {
  if (useStatus().adminHost !== null) return null;
  return (
    <Notice tone="plain" title="This page shares the site's origin.">
      A script injected into the site could imitate it and ask for your token. Give it a host name of its own:
      set <code>[admin] host</code> in merlon.toml, and route that name to this Worker.
    </Notice>
  );
}
