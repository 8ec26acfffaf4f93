export type HeaderEdit =
  { operation: "set" | "add"; name: string; value: string } | { operation: "remove"; name: string };

export function applyHeaderEdits(headers: Headers, edits: readonly HeaderEdit[]): void {
  for (const edit of edits) {
    if (edit.operation === "remove") headers.delete(edit.name);
    else if (edit.operation === "add") headers.append(edit.name, edit.value);
    else headers.set(edit.name, edit.value);
  }
}
