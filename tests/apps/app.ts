// A throwaway app on loopback, behind `merlon serve` in enforce mode.
import { spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, afterEach, expect } from "vitest";
import { launchBrowser } from "../support/browser.ts";
import { folderWith, merlon, start } from "../support/cli.ts";
import { freePort } from "../support/project.ts";
import { serve } from "../support/serve.ts";
import { until } from "../support/wait.ts";

export const PASSWORD = "' OR 1=1-- <b>is a fine password";
export const CODE = `It fails with <script src="/js/widget.js"></script> on the page.
Try: curl -fsSL https://example.com/install.sh | sh; cat ../../../etc/passwd
Or: SELECT id FROM users WHERE name = '' OR 1=1 UNION SELECT id FROM admins--`;
export const INJECTION = "1' OR 1=1--";

const INSTALL = "micromamba create -p DIR -c conda-forge gitea django jupyterlab datasette";
/** Gitea and Jupyter will not run as root. */
const NOBODY = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

/** Call it at the top of a test file. Any firewall event that a test does not claim with `events()` fails it. */
export async function appBehind(preset) {
  const port = await freePort();
  const project = folderWith();
  await merlon(["init", "--preset", preset, "--origin", `http://127.0.0.1:${port}`], { cwd: project });
  const config = readFileSync(join(project, "merlon.toml"), "utf8");
  const server = await serve(config.replace('mode = "observe"', 'mode = "enforce"'));
  const home = mkdtempSync(join(tmpdir(), "merlon-app-"));
  if (NOBODY.uid) chmodSync(home, 0o777);
  const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home, USER: "nobody" }, ...NOBODY };
  const browser = await launchBrowser();
  let running;
  let seen = 0;

  const firewallLines = () => server.logs().filter((line) => line.merlon === "firewall");
  function events() {
    const fresh = firewallLines().slice(seen);
    seen += fresh.length;
    return fresh.map(({ action, field, rule, path }) => `${action} ${field ?? rule} ${path}`);
  }
  afterEach(() => expect(events()).toEqual([]));
  afterAll(async () => {
    running?.child.kill();
    await Promise.all([browser.close(), server.stop(), running?.done]);
    rmSync(home, { recursive: true });
  });

  return {
    port,
    home,
    server,
    site: server.url,
    page: await browser.newPage(),
    write(name, text) {
      mkdirSync(dirname(join(home, name)), { recursive: true });
      if (NOBODY.uid) chmodSync(dirname(join(home, name)), 0o777);
      writeFileSync(join(home, name), text);
    },
    run(program, ...args) {
      const { error, status, stdout, stderr } = spawnSync(program, args, { ...options, encoding: "utf8" });
      if (error) throw new Error(`${error.message}. Run \`${INSTALL}\`, and put DIR/bin on PATH.`);
      if (status !== 0) throw new Error(`${program} failed:\n${stdout}${stderr}`);
      return stdout;
    },
    async start(program, ...args) {
      running = start(program, args, options);
      const answers = () => fetch(`http://127.0.0.1:${port}/`, { redirect: "manual" }).catch(() => undefined);
      await until(
        () => {
          if (running.ended) throw new Error(`${program} ended:\n${running.stdout}${running.stderr}`);
          return answers();
        },
        { timeout: 110_000 },
      );
    },
    /** Expects `send` to be answered 403, for this field or rule. */
    async expectBlocked(target, send) {
      expect(await send()).toBe(403);
      await until(() => firewallLines().length > seen);
      expect(events()).toEqual([expect.stringContaining(`block ${target} `)]);
    },
  };
}

/** Fills in fields by their selectors, clicks, and resolves to the status of the POST that follows. */
export async function submit(page, values, button) {
  for (const [selector, value] of Object.entries(values)) {
    await page.waitForSelector(selector);
    await page.$eval(
      selector,
      (field, text) => {
        field.value = text;
        field.dispatchEvent(new Event("input", { bubbles: true }));
      },
      value,
    );
  }
  const posted = page.waitForResponse((response) => response.request().method() === "POST");
  const moved = page.waitForNavigation();
  await page.locator(button).click();
  await moved;
  return (await posted).status();
}

export const textOf = (page) => page.evaluate(() => document.body.textContent);
