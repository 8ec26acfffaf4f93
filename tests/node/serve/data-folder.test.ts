import { existsSync, mkdirSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { statfs } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { claimDataFolder } from "../../../cli/serve/data-folder.ts";
import { DiskCap } from "../../../cli/serve/disk-cache.ts";
import { folderWith, merlon } from "../../support/cli.ts";
import { serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

// A small volume cannot be made without root.
vi.mock("node:fs/promises", { spy: true });

const MB = 2 ** 20;
const volume = (totalMb, freeMb) => ({ bsize: MB, blocks: totalMb, bavail: freeMb });

/** A cache of files of 1 MB, the first used longest ago. */
function cacheWith(names, maxMb) {
  const folder = folderWith(Object.fromEntries(names.map((name) => [`a/${name}`, Buffer.alloc(MB, 1)])));
  for (const [age, name] of names.entries()) utimesSync(join(folder, "a", name), age + 1, age + 1);
  const cap = new DiskCap(folder, maxMb * MB, (fault) => expect.unreachable(fault));
  onTestFinished(() => cap.stop());
  return { cap, folder, left: () => readdirSync(join(folder, "a")).sort().join("") };
}

test("a write that passes the cap removes the files used longest ago, even one to a new cache", async () => {
  vi.mocked(statfs).mockResolvedValue(volume(100_000, 50_000));
  const { cap, folder, left } = cacheWith([..."dbeac"], 5.5);
  await cap.start();
  await until(() => cap.bytes >= 5 * MB);
  utimesSync(join(folder, "a/d"), new Date(), 1);
  mkdirSync(join(folder, "b"));
  writeFileSync(join(folder, "b/new"), Buffer.alloc(MB, 1));
  await until(() => left().length <= 3);
  expect([left(), existsSync(join(folder, "b/new"))]).toEqual(["acd", true]);
  rmSync(join(folder, "b"), { recursive: true });
  await until(() => Math.round(cap.bytes / MB) === 3);
});

test("on a volume that is nearly full, the cache makes room before anything else is written", async () => {
  const { cap, left } = cacheWith([..."abcde"], 1024);
  vi.mocked(statfs).mockImplementation(async () => volume(40, 19 - left().length));
  await cap.start();
  expect(left()).toBe("de");
});

test.each(["runtime/app.log", "cache/pages"])(
  "a folder with another program's %s is left as it is",
  (file) => {
    const folder = folderWith({ [file]: "theirs" });
    expect(() => claimDataFolder(folder)).toThrow(`${join(folder, file)} is not Merlon's`);
    expect(readdirSync(folder)).toEqual([file.split("/")[0]]);
  },
);

test.each([
  [["notes.txt"]],
  [[`cache/${"0a".repeat(32)}/entry`, "cache/lost+found/file"]],
  [["runtime/config.capnp", "runtime/worker.js"]],
  [["lock", "runtime/objects.js"]],
])("a folder with %j is taken", (files) => {
  const folder = folderWith(Object.fromEntries(files.map((file) => [file, ""])));
  claimDataFolder(folder).release();
  expect(existsSync(join(folder, "objects"))).toBe(true);
});

test("the lock is in the folder, however long its path and whatever TMPDIR is", async () => {
  const folder = join(folderWith(), "long".repeat(40));
  const server = await serve({ origin: "none" }, { folder, env: { TMPDIR: folderWith() } });
  onTestFinished(() => server.stop());
  const options = { cwd: server.site, env: { TMPDIR: folderWith() } };
  expect(await merlon(["serve", "--port", "0", "--data", folder], options)).toMatchObject({
    status: 1,
    stderr: `cannot keep data in ${folder}: another \`merlon serve\` is using it. Give this one its own --data.\n`,
  });
});
