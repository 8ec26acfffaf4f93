// A project's index.ts.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { readTextFile } from "../text.ts";

export const ENTRY = `import { createEdge, type MerlonConfig } from "merlon";
// wrangler's build step checks merlon.toml and writes these. Put your own code in its \`hooks\` module.
import hooks from "./.merlon/config.hooks";
import config from "./.merlon/config.json";

export * from "merlon/objects";

export default createEdge(config as MerlonConfig, hooks);
`;

/** What every release of `init` has written, once `essence` has left out the hooks. */
const WRITTEN = essence(ENTRY);

/** Without comments, layout and the passing on of `hooks`, so that a formatter's work is no change. */
function essence(code: string): string {
  return code
    .replace(/\/\*[\s\S]*?\*\/|^\s*\/\/.*|(?<=\s)\/\/ .*/gm, "")
    .replace(/import hooks from ["']\.\/\.merlon\/config\.hooks(\.ts)?["']|, ?hooks(?=,?\s*\))/g, "")
    .replace(/[\s;,"']/g, "");
}

/** A warning if the project's index.ts does more than `init` wrote, since `merlon serve` never runs it. */
export function warnOfIgnoredEntry(configPath: string): string | undefined {
  const path = join(dirname(configPath), "index.ts");
  if (!existsSync(path)) return undefined;
  const code = readTextFile(path);
  // Another program's index.ts may stand beside the config.
  if (!code.includes("createEdge") || essence(code) === WRITTEN) return undefined;
  return (
    `${path}: warning: this file does more than \`merlon init\` wrote, and \`merlon serve\` does not run it.\n` +
    '    Move your own code into a hooks module, and name it in the config: hooks = "hooks.ts"'
  );
}
