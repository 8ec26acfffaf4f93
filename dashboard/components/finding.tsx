import type { ScoreFinding } from "../../worker/pipeline/report.ts";
import { valueName, visible } from "../text/names.ts";
import { Untrusted } from "./text.tsx";

/** The class of attack, and what the value would do. */
export function Attack({ finding: { attack, reason } }: { finding: ScoreFinding }) {
  return <Untrusted text={[valueName("attack", attack), reason].filter(Boolean).join(": ")} />;
}

/** A scored value, with the span that caused its score marked. */
export function Excerpt({ finding: { excerpt, span } }: { finding: ScoreFinding }) {
  if (!excerpt) {
    return (
      <span class="muted">
        Bytes {span[0]} to {span[1]}. The value is not kept, since it may be a secret.
      </span>
    );
  }
  return <Marked excerpt={excerpt} />;
}

export function Marked({ excerpt }: { excerpt: NonNullable<ScoreFinding["excerpt"]> }) {
  return (
    <code class="excerpt">
      {visible(excerpt.before)}
      <mark>{visible(excerpt.match)}</mark>
      {visible(excerpt.after)}
    </code>
  );
}
