import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith, merlon } from "../../support/cli.ts";

test.each(["default", "wordpress", "forgejo"])(
  "the %s preset observes, and passes its own tests",
  async (preset) => {
    const cwd = folderWith();
    expect((await merlon(["init", "My Site!", "--preset", preset], { cwd })).status).toBe(0);
    const project = join(cwd, "My Site!");
    expect(readFileSync(join(project, "merlon.toml"), "utf8")).toMatch(/^mode = "observe"/m);
    expect(readFileSync(join(project, "wrangler.toml"), "utf8")).toMatch(/^name = "my-site"/);
    expect(await merlon(["check", "--target", "serve"], { cwd: project })).toMatchObject({
      status: 0,
      stderr: "",
    });
    expect(await merlon(["test"], { cwd: project })).toMatchObject({ status: 0 });
  },
);

test("it keeps what .gitignore held", async () => {
  const cwd = folderWith({ ".gitignore": "node_modules\nsecrets" });
  await merlon(["init"], { cwd });
  expect(readFileSync(join(cwd, ".gitignore"), "utf8")).toBe(
    "node_modules\nsecrets\n.merlon\n.wrangler\n.dev.vars*\n",
  );
});

test.each([
  [[], { "merlon.toml": "mine" }, "already has merlon.toml"],
  [[], { "wrangler.jsonc": "{}" }, "already has wrangler.jsonc"],
  [["--preset", "gitea"], { "merlon.toml": "mine" }, '[[presets]]\nname = "gitea"'],
  [["--preset", "wordpres"], {}, 'Did you mean "wordpress"?'],
  [["--origin", "localhost:80"], {}, 'Did you mean "http://localhost:80"?'],
])("with %j in a folder of %j it writes nothing", async (args, files, cause) => {
  const cwd = folderWith(files);
  expect(await merlon(["init", ...args], { cwd })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(cause),
  });
  expect(readdirSync(cwd)).toEqual(Object.keys(files));
});
