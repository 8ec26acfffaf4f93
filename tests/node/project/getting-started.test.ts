// Types the guide's commands into one shell, in order. `...` in what it shows stands for any text.
import { expect, onTestFinished, test } from "vitest";
import { folderWith, ROOT, start } from "../../support/cli.ts";
import { examplesIn } from "../../support/docs.ts";
import { freePort } from "../../support/project.ts";

const escaped = (text) => text.replace(/[^\w ]/g, "\\$&");

test("each command of the guide prints what the guide shows", { timeout: 240_000 }, async () => {
  const [appPort, port] = [await freePort(), await freePort()];
  const steps = examplesIn("docs/getting-started.md", "console")
    .flatMap(({ code }) =>
      code
        .replaceAll("3000", appPort)
        .replaceAll("8787", port)
        .replace("merlon serve", `$& --port ${port}`)
        .split(/^\$ /m)
        .slice(1),
    )
    .map((step) => step.trimEnd().split("\n"));
  expect(steps.length).toBeGreaterThan(10);

  const shell = start("bash", [], { cwd: folderWith(), detached: true });
  onTestFinished(() => {
    process.kill(-shell.child.pid);
    return shell.done;
  });
  shell.child.stdin.write(`exec 2>&1; npx() { shift; "${process.execPath}" "${ROOT}/cli/bin.ts" "$@"; }\n`);

  for (const [command, ...shown] of steps) {
    const from = shell.stdout.length;
    shell.child.stdin.write(`${command}\necho "status $?"\n`);
    const printed = () => expect.poll(() => shell.stdout.slice(from), { timeout: 60_000, message: command });
    await printed().toMatch(/^status \d+$/m);
    expect(shell.stdout.slice(from), command).toMatch(/^status 0$/m);
    const lines = shown.map((line) => `^${line.split("...").map(escaped).join(".*")}$`);
    await printed().toMatch(new RegExp(lines.join("[^]*"), "m"));
  }
});
