import { SwitchOn } from "../../components/next-step.tsx";
import { Notice } from "../../components/notice.tsx";
import { Panel } from "../../components/panel.tsx";
import { Snippet } from "../../components/snippet.tsx";
import { useStatus } from "../../state/status.ts";

const STAND_IN = "your-site.example";

export function SetUp() {
  const { beacon, speedtest, adminHost } = useStatus();
  // The admin host is no address to publish, and the store's hosts are whatever clients sent.
  const own = `${adminHost === null ? location.origin : `https://${STAND_IN}`}/_merlon`;
  const compared = new Set(speedtest.endpoints.map(({ url }) => new URL(url).origin));
  const injected = beacon.inject === true ? "Pages behind Merlon get it by themselves" : "";
  return (
    <Panel title="Add the beacon to a site" hint={beacon.enabled && injected} width={7}>
      <div class="stack">
        {!beacon.enabled && (
          <Notice tone="warn">
            <SwitchOn feature="beacon" section="beacon" />
          </Notice>
        )}
        <Snippet title="In the page's head" text={`<script async src="${own}/beacon.js"></script>`} />
        <Snippet
          title="Added to its CSP, if it has one"
          text={`script-src ${own}/;\nconnect-src ${[`${own}/`, ...compared].join(" ")};`}
        />
        <p class="muted">
          {adminHost !== null && `Replace ${STAND_IN} with a host name that Merlon serves. `}A site that is
          not behind Merlon must also be listed in <code>sites</code> under <code>[beacon]</code>.{" "}
          {beacon.sites.length > 0 ? `Listed now: ${beacon.sites.join(", ")}.` : "None is listed now."}
        </p>
      </div>
    </Panel>
  );
}
