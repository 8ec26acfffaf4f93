// Another commit of this repository, ready to run beside the working tree.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { outputOf, ROOT, SetupError } from "../scripts/toolchain/shell.mjs";

/** Version 0.1.0. */
export const RELEASED = "39e0218";

const COMMITS = join(ROOT, ".toolchain/commits");

function resolveCommit(name: string): string {
  const hash = outputOf("git", ["-C", ROOT, "rev-parse", "--verify", "--quiet", `${name}^{commit}`]);
  if (!hash) throw new SetupError(`there is no commit "${name}" to compare with. Name one with --against.`);
  return hash;
}

/** A folder with that commit's tree, built. It uses this checkout's packages, so that only Merlon differs. */
export function checkoutOf(commit: string): string {
  const hash = resolveCommit(commit);
  const folder = join(COMMITS, hash);
  if (!existsSync(folder)) {
    mkdirSync(COMMITS, { recursive: true });
    const draft = mkdtempSync(`${folder}-`);
    execFileSync("git", ["-C", ROOT, "archive", "--output", join(draft, "tree.tar"), hash]);
    execFileSync("tar", ["-xf", "tree.tar"], { cwd: draft });
    for (const shared of ["node_modules", ".toolchain"]) symlinkSync(join(ROOT, shared), join(draft, shared));
    renameSync(draft, folder);
  }
  return built(folder);
}

/** Builds a checkout as `npm pack` would. */
export function built(checkout: string): string {
  execFileSync(process.execPath, ["scripts/tasks/package.ts"], { cwd: checkout });
  return checkout;
}
