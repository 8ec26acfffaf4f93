// Every npm script starts here. It runs on Node 20, installs only into .toolchain/ and
// node_modules/, and then hands over to scripts/tasks/<task>.ts on a Node that is new enough.
import { join } from "node:path";
import { ensureNode, ensurePackages } from "./toolchain/node.mjs";
import { OFFLINE_TOOLS } from "./toolchain/offline.mjs";
import { exitWith, foreground, prependToPath, ROOT } from "./toolchain/shell.mjs";

await exitWith(() => {
  const [task, ...args] = process.argv.slice(2);
  Object.assign(process.env, OFFLINE_TOOLS);
  const node = ensureNode();
  ensurePackages();
  prependToPath(join(ROOT, "node_modules/.bin"));
  // npm moves to the package's root, but paths in arguments are relative to where the user stands.
  const cwd = process.env.npm_lifecycle_script?.includes("launch.mjs") ? process.env.INIT_CWD : undefined;
  return foreground(node, [join(ROOT, "scripts/tasks", `${task}.ts`), ...args], {
    cwd: cwd ?? process.cwd(),
  });
});
