import { type AST, parseTOML } from "toml-eslint-parser";
import type { ConfigPath } from "../../worker/config/problems.ts";

/** Finds the line of a key in valid TOML. A key that is absent gets the line of the table that lacks it. */
export function lineFinder(toml: string): (path: ConfigPath) => number {
  const lines = new Map<string, number>();
  const note = (path: ConfigPath, node: AST.TOMLNode) => {
    for (let length = path.length; length > 0; length--) {
      const key = JSON.stringify(path.slice(0, length));
      if (!lines.has(key)) lines.set(key, node.loc.start.line);
    }
  };
  const visit = (path: ConfigPath, node: AST.TOMLTable | AST.TOMLKeyValue | AST.TOMLContentNode): void => {
    if (node.type === "TOMLKeyValue") {
      visit(
        [...path, ...node.key.keys.map((key) => (key.type === "TOMLBare" ? key.name : key.value))],
        node.value,
      );
      return;
    }
    const here = node.type === "TOMLTable" ? node.resolvedKey : path;
    note(here, node);
    if (node.type === "TOMLArray")
      for (const [index, element] of node.elements.entries()) visit([...here, index], element);
    else if (node.type !== "TOMLValue") for (const pair of node.body) visit(here, pair);
  };
  for (const node of parseTOML(toml, { tomlVersion: "1.1" }).body[0].body) visit([], node);

  const find = (path: ConfigPath): number =>
    path.length === 0 ? 1 : (lines.get(JSON.stringify(path)) ?? find(path.slice(0, -1)));
  return find;
}
