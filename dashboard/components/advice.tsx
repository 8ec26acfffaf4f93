import type { Advice } from "../advice/syntax.ts";
import { Notice } from "./notice.tsx";
import { Snippet } from "./snippet.tsx";

export function AdviceNote({ advice }: { advice: Advice }) {
  const { effect, toml, where = "at the end of merlon.toml", cautions } = advice;
  return (
    <div class="stack">
      <p>{effect}</p>
      {cautions.length > 0 && (
        <Notice tone="warn">
          {cautions.map((caution) => (
            <span key={caution} class="caution">
              {caution}{" "}
            </span>
          ))}
        </Notice>
      )}
      {toml && <Snippet title={`Paste ${where}`} text={toml} />}
    </div>
  );
}
