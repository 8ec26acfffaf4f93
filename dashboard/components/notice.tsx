import type { ComponentChildren } from "preact";
import type { Tone } from "./badge.tsx";

export function Notice({
  tone,
  title,
  children,
}: {
  tone: Tone;
  title?: string;
  children: ComponentChildren;
}) {
  return (
    <p class={`notice ${tone}`}>
      {title && <strong>{title} </strong>}
      {children}
    </p>
  );
}
