import { globSync, readFileSync } from "node:fs";
import { join, sep } from "node:path";
import { ROOT } from "../../toolchain/shell.mjs";

export async function files(): Promise<Record<string, string>> {
  const cwd = join(ROOT, "examples/shop");
  const names = globSync("**/*.*", { cwd });
  return Object.fromEntries(
    names.map((name) => [`/${name.replaceAll(sep, "/")}`, readFileSync(join(cwd, name), "utf8")]),
  );
}
