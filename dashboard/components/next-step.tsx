import { useStatus } from "../state/status.ts";

/** What to do about a panel that has no traffic to show. */
export function NoTraffic({ what }: { what: string }) {
  const { runtime, analytics } = useStatus();
  if (!analytics.enabled) return <SwitchOn feature="store" section="analytics" />;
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
