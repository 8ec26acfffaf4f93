import type { Outcome, Trace, TraceAnswer, TracedPhase } from "../../../worker/trace/wire.ts";
import { Badge, type Tone } from "../../components/badge.tsx";
import { Facts } from "../../components/facts.tsx";
import { Excerpt } from "../../components/finding.tsx";
import { Message } from "../../components/message.tsx";
import { Notice } from "../../components/notice.tsx";
import { Untrusted } from "../../components/text.tsx";

const OUTCOMES: Record<Outcome, [name: string, tone: Tone]> = {
  allow: ["Allowed", "good"],
  block: ["Blocked", "bad"],
  challenge: ["Challenged", "warn"],
  "rate-limit": ["Rate limited", "bad"],
  redirect: ["Redirected", "plain"],
  refuse: ["Refused", "bad"],
};

const IDLE: Record<TracedPhase["state"], string> = {
  ran: "no match",
  skipped: "skipped",
  "not-reached": "not reached",
};

export function TraceResult({ trace, draft }: TraceAnswer) {
  return (
    <div class="stack">
      {draft && <DraftVerdict draft={draft} />}
      <Facts of={factsOf(trace)} />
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

function factsOf({ outcome, status, reason, location, url, score, events, route, cache, ...trace }: Trace) {
  const [name, tone] = OUTCOMES[outcome];
  const text = (value: string | undefined) => value && <Untrusted text={value} />;
  const edits = (list: Trace["requestHeaders"]) =>
    text(list.map((edit) => Object.values(edit).join(" ")).join("; "));
  const finding = events.findLast((event) => event.finding)?.finding;
  return {
    "Live rules": (
      <>
        <Badge tone={tone}>{name}</Badge> {status}
      </>
    ),
    Reason: text(reason),
    "Rules see": text(url),
    "Leads to": text(location),
    Score: score && `${score.score} of 99, ${score.class.replace("_", " ")}`,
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
