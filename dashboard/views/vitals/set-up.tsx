import { useState } from "preact/hooks";
import { allowBeacon, type Needs } from "../../advice/csp.ts";
import { SwitchOn } from "../../components/next-step.tsx";
import { Notice } from "../../components/notice.tsx";
import { Panel } from "../../components/panel.tsx";
import { Snippet } from "../../components/snippet.tsx";
import { useStatus } from "../../state/status.ts";

const STAND_IN = "your-site.example";

export function SetUp() {
  const { beacon, speedtest, adminHost, mode } = useStatus();
  // The admin host is no address to publish, and the store's hosts are whatever clients sent.
  const own = `${adminHost === null ? location.origin : `https://${STAND_IN}`}/_merlon`;
  const compared = new Set(speedtest.endpoints.map(({ url }) => new URL(url).origin));
  const injected =
    beacon.inject === true && mode !== "bypass" ? "Pages behind Merlon get it by themselves" : "";
  return (
    <Panel title="Add the beacon to a site" hint={beacon.enabled && injected} width={7}>
      <div class="stack">
        {!beacon.enabled && (
          <Notice tone="warn">
            <SwitchOn feature="beacon" section="beacon" />
          </Notice>
        )}
        <Snippet title="In the page's head" text={`<script async src="${own}/beacon.js"></script>`} />
        <Policy scripts={[`${own}/`]} connections={[`${own}/`, ...compared]} />
        <p class="muted">
          {adminHost !== null && `Replace ${STAND_IN} with a host name that Merlon serves. `}A site that is
          not behind Merlon must also be listed in <code>sites</code> under <code>[beacon]</code>.{" "}
          {beacon.sites.length > 0 ? `Listed now: ${beacon.sites.join(", ")}.` : "None is listed now."}
        </p>
      </div>
    </Panel>
  );
}

function Policy(needs: Needs) {
  const [pasted, setPasted] = useState("");
  return (
    <>
      <label>
        If the site has a Content-Security-Policy, paste it here to get one that allows the beacon
        <textarea
          name="policy"
          rows={2}
          placeholder="default-src 'self'"
          spellcheck={false}
          onInput={({ currentTarget }) => setPasted(currentTarget.value)}
        />
      </label>
      {pasted.trim() && <NewPolicy pasted={pasted} needs={needs} />}
    </>
  );
}

function NewPolicy({ pasted, needs }: { pasted: string; needs: Needs }) {
  const advice = allowBeacon(pasted, needs);
  if (!advice) {
    return (
      <Notice tone="bad">
        That is not a policy. One starts with a directive, such as <code>default-src</code>.
      </Notice>
    );
  }
  return (
    <>
      {advice.policy ? (
        <Snippet title="In place of that policy" text={advice.policy} />
      ) : (
        <Notice tone="good">That policy needs no change.</Notice>
      )}
      {advice.needsNonce && (
        <Notice tone="warn">
          With <code>'strict-dynamic'</code>, browsers ignore listed hosts. Give the tag the page's{" "}
          <code>nonce</code> too. Merlon does that for a tag that it adds.
        </Notice>
      )}
    </>
  );
}
