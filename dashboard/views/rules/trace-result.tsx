import type { StoredEvent } from "../../../worker/analytics/wire.ts";
import type { Outcome, Trace, TraceAnswer, TracedPhase } from "../../../worker/trace/wire.ts";
import { Badge, type Tone } from "../../components/badge.tsx";
import { Facts } from "../../components/facts.tsx";
import { Attack, Excerpt } from "../../components/finding.tsx";
import { Message } from "../../components/message.tsx";
import { Notice } from "../../components/notice.tsx";
import { Untrusted } from "../../components/text.tsx";
import { useStatus } from "../../state/status.ts";
import { describe } from "../live/describe.ts";

type Verdict = [name: string, tone: Tone];

const OUTCOMES: Record<Outcome, Verdict> = {
  allow: ["Allowed", "good"],
  block: ["Blocked", "bad"],
  challenge: ["Challenged", "warn"],
  "rate-limit": ["Rate limited", "bad"],
  redirect: ["Redirected", "plain"],
  respond: ["Answered by a rule or hook", "plain"],
  refuse: ["Refused", "bad"],
};

const IDLE: Record<TracedPhase["state"], string> = {
  ran: "no match",
  skipped: "skipped",
  "not-reached": "not reached",
};

/** `event` is the one that the request was filled in from, if any. */
export function TraceResult({ trace, draft, event }: TraceAnswer & { event: StoredEvent | undefined }) {
  const { mode } = useStatus();
  const missed =
    event && !trace.events.some(({ rule, action }) => rule === event.rule && action === event.action)
      ? event
      : undefined;
  return (
    <div class="stack">
      {draft && <DraftVerdict draft={draft} />}
      {missed && (
        <Notice tone="warn" title="This is not what happened to the event.">
          <Untrusted text={missed.rule} /> does not act here as it did then. {whyNotReproduced(missed)}
        </Notice>
      )}
      {mode !== "enforce" && trace.outcome !== "allow" && (
        <Notice tone="warn">This is what enforce mode would do. Merlon is in {mode} mode now.</Notice>
      )}
      {trace.hooks?.ran === false && (
        <Notice tone="warn">
          The site has hooks, which a trace does not run. They may change this outcome.
        </Notice>
      )}
      <Facts of={factsOf(trace, verdictOf(trace, missed !== undefined))} />
      <ol class="phases">
        {trace.phases.map(({ phase, title, state, rules }) => (
          <li key={phase} class={rules.length > 0 ? "matched" : state}>
            {title}
            <span>{rules.map(({ id, action }) => `${id} (${action})`).join(", ") || IDLE[state]}</span>
          </li>
        ))}
      </ol>
    </div>
  );
}

function DraftVerdict({ draft }: { draft: NonNullable<TraceAnswer["draft"]> }) {
  if ("problem" in draft) {
    return (
      <Notice tone="bad" title="Your expression has an error:">
        <Message text={[draft.problem.message, draft.problem.hint].filter(Boolean).join(". ")} />
      </Notice>
    );
  }
  const title = `Your expression ${draft.matches ? "matches" : "does not match"}`;
  return (
    <Notice tone={draft.matches ? "good" : "plain"} title={title}>
      this request.
    </Notice>
  );
}

function whyNotReproduced({ source, finding, path }: StoredEvent): string {
  if (source === "ban")
    return "A ban goes by the client's address, which this event may not have kept, and the ban may have ended.";
  if (source === "rate-limit")
    return "A rate limit counts a client's earlier requests, and a trace has only this one.";
  if (finding && !finding.excerpt)
    return `The value of ${finding.field} was not kept, since it may be a secret. Type it in.`;
  if (path.endsWith("…")) return "Only the start of the path was kept. Type the rest in.";
  return "Either the rules have changed since, or it needs something that an event does not keep: the address, a header, or the whole query or body.";
}

/** Green is kept for a request that is sure to pass. */
function verdictOf({ outcome, phases, hooks }: Trace, missesEvent: boolean): Verdict {
  if (outcome !== "allow") return OUTCOMES[outcome];
  if (missesEvent) return ["Not reproduced", "warn"];
  const isCounted = phases.some(({ phase, rules }) => phase === "http_ratelimit" && rules.length > 0);
  if (isCounted) return ["Allowed while within the rate limit", "warn"];
  return hooks?.ran === false ? ["Allowed", "plain"] : OUTCOMES.allow;
}

function factsOf(
  { status, reason, location, url, ip, score, events, route, cache, ...trace }: Trace,
  [name, tone]: Verdict,
) {
  const text = (value: string | undefined) => value && <Untrusted text={value} />;
  const edits = (list: Trace["requestHeaders"]) =>
    text(list.map((edit) => Object.values(edit).join(" ")).join("; "));
  const finding = events.findLast((event) => event.finding)?.finding;
  return {
    Verdict: (
      <>
        <Badge tone={tone}>{name}</Badge> {status}
      </>
    ),
    Reason: text(reason),
    "Live changes": text(trace.live?.map((change) => describe(change).join(": ")).join("; ")),
    Settings:
      trace.settings &&
      `Mode ${trace.settings.mode}; the score: ${trace.settings.waf.action} at ${trace.settings.waf.threshold} and under`,
    "Rules see": text(url),
    "Client address": text(ip),
    "Leads to": text(location),
    Score: score && `${score.score} of 99, ${score.class.replace("_", " ")}`,
    Attack: finding && <Attack finding={finding} />,
    Field: finding && (
      <>
        {finding.field} <Excerpt finding={finding} />
      </>
    ),
    Route: route && text(`${route.origin} ${route.path}`),
    "Cache key": cache && text(cache.key ?? `None: bypassed (${cache.reason})`),
    "To the origin": edits(trace.requestHeaders),
    "To the client": edits(trace.responseHeaders),
  };
}
