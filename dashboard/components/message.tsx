import { visible } from "../text/names.ts";

/** A message from the API, which puts code between backticks and may quote anything. */
export function Message({ text }: { text: string }) {
  const pieces = visible(text).split(/`([^`]+)`/);
  return <bdi>{pieces.map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece))}</bdi>;
}
