import { useRef, useState } from "preact/hooks";

/** Text to paste somewhere else. */
export function Snippet({ title, text }: { title: string; text: string }) {
  const code = useRef<HTMLElement>(null);
  const [done, setDone] = useState<{ text: string; word: string }>();

  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text);
      setDone({ text, word: "Copied" });
    } catch {
      // Browsers keep the clipboard from pages served over plain HTTP.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      setDone({ text, word: "Selected: copy it now" });
    }
  }

  return (
    <figure class="snippet">
      <figcaption>
        {title}
        <button
          type="button"
          class="quiet"
          onClick={copy}
          onBlur={() => setDone(undefined)}
          aria-live="polite"
        >
          {done?.text === text ? done.word : "Copy"}
        </button>
      </figcaption>
      <pre>
        <code ref={code}>{text}</code>
      </pre>
    </figure>
  );
}
