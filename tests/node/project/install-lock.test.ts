import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith, ROOT, start } from "../../support/cli.ts";

const SLOW_INSTALL = `
  import { appendFileSync, existsSync, writeFileSync } from "node:fs";
  import { installOnce } from ${JSON.stringify(join(ROOT, "scripts/toolchain/lock.mjs"))};
  installOnce(() => existsSync("done"), () => {
    appendFileSync("log", "x");
    for (const end = Date.now() + 500; Date.now() < end; );
    writeFileSync("done", "");
  }, ".");
  console.log(existsSync("done"));`;

const install = (cwd) =>
  start(process.execPath, ["--input-type=module", "--eval", SLOW_INSTALL], { cwd }).done;

test("of scripts that start at once, one installs and the rest wait for it", async () => {
  const folder = folderWith();
  const runs = await Promise.all([1, 2, 3].map(() => install(folder)));
  expect(runs.map(({ stdout }) => stdout)).toEqual(["true\n", "true\n", "true\n"]);
  expect(readFileSync(join(folder, "log"), "utf8")).toBe("x");
});

test("an install that was killed does not hold up the next", async () => {
  const folder = folderWith();
  const { child } = await start("true", []).done;
  symlinkSync(String(child.pid), join(folder, "installing"));
  expect((await install(folder)).stdout).toBe("true\n");
  expect(readdirSync(folder).sort()).toEqual(["done", "log"]);
});
