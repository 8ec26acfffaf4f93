import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./cli.ts";

export const PAGES = globSync(["README.md", "docs/*.md"], { cwd: ROOT }).sort();

export const textOf = (page) => readFileSync(join(ROOT, page), "utf8");

/** A page's fenced examples in one language, each as `{ where, code }`. */
export function examplesIn(page, language) {
  const text = textOf(page);
  return [...text.matchAll(/^ *```([^\n`]*)\n(.*?)^ *```$/gms)]
    .filter(([, tag]) => tag === language)
    .map((match) => ({ where: `${page}:${text.slice(0, match.index).split("\n").length}`, code: match[2] }));
}
