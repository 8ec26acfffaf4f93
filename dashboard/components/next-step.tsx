import { useStatus } from "../state/status.ts";

/** What to do about a panel that has no traffic to show. `from` is the part that makes it, if bypass mode stops that. */
export function NoTraffic({ what, from }: { what: string; from?: "firewall" | "cache" }) {
  const { runtime, mode } = useStatus();
  if (from && mode === "bypass") {
    return (
      <>
        The {from} is off while Merlon is bypassed, so there are no {what}.
      </>
    );
  }
  return (
    <>
      No {what} in this time range.{" "}
      {runtime === "dev" ? (
        <>
          Send some with <code class="command">npm run demo:traffic -- {location.origin}</code>
        </>
      ) : (
        "Pick a longer one, or visit the site and refresh."
      )}
    </>
  );
}

/** For a panel that depends on a feature which may be switched off. */
export function SwitchOn({ feature, section }: { feature: string; section: string }) {
  return (
    <>
      The {feature} is off. Set <code>enabled = true</code> under <code>[{section}]</code> in merlon.toml.
    </>
  );
}
