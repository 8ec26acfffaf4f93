// What someone does with a clone: `npm start` and `wrangler deploy`.
import { appendFileSync, copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { COMPATIBILITY_DATE } from "../../../cli/serve/capnp.ts";
import { OBJECT_BINDINGS } from "../../../worker/storage/bindings.ts";
import { ROOT } from "../../support/cli.ts";
import { startOrigin } from "../../support/origin.ts";
import { copyOfProject, freePort, gzipSizeIn, runAsUser, startAsUser } from "../../support/project.ts";
import { until } from "../../support/wait.ts";

let clone;
beforeAll(() => {
  clone = copyOfProject();
});

async function npmStart(options = "") {
  const port = await freePort();
  const running = startAsUser(clone, `npm start -- --port ${port} ${options}`);
  onTestFinished(running.stop);
  await until(() => running.ended || running.stdout.includes("#token="), { timeout: 80_000 });
  expect(running.ended, running.stderr).toBe(false);
  return { url: `http://127.0.0.1:${port}`, printed: running.stdout };
}

describe("npm start", () => {
  test("serves the demo with no Rust, and each line that it prints does what it says", async () => {
    const { url, printed } = await npmStart();
    const [clean, blocked, cached] = printed.match(/curl .*/g);
    expect(await runAsUser(clone, clean)).toMatch(/^HTTP\/1.1 200.*Kiln &amp; Clay.*beacon\.js/s);
    expect(await runAsUser(clone, blocked)).toMatch(/^HTTP\/1.1 403/);
    expect(await runAsUser(clone, cached)).toMatch(/fwd=uri-miss.*; hit/s);

    const headers = { authorization: `Bearer ${/#token=(\S+)/.exec(printed)[1]}` };
    expect((await fetch(`${url}/_merlon/api/vitals`, { headers })).status).toBe(200);
    // A real asset, which the firewall must see first.
    expect((await fetch(`${url}/members/`)).status).toBe(403);
  });

  test("--origin puts it in front of the user's own app", async () => {
    const origin = await startOrigin();
    onTestFinished(origin.close);
    const { url } = await npmStart(`--origin http://localhost:${origin.port}`);
    expect((await (await fetch(`${url}/style.css?v=1`)).json()).url).toBe("/style.css?v=1");
  });

  test("a bad --origin is refused with its cause", async () => {
    const { status, stderr } = await startAsUser(clone, "npm start -- --origin localhost:3000").done;
    expect([status, stderr]).toEqual([1, expect.stringContaining('Did you mean "http://localhost:3000"?')]);
  });
});

describe("wrangler deploy", () => {
  test("publishes the demo, in under 3 MB", async () => {
    const output = await runAsUser(clone, "npx wrangler deploy --dry-run --outdir demo");
    expect(readFileSync(join(clone, "demo/demo.js"), "utf8")).toContain("Kiln &amp; Clay");
    expect(gzipSizeIn(output)).toBeLessThan(3000);
  });

  test("for production has no demo, and observes", async () => {
    const output = await runAsUser(clone, "npx wrangler deploy --dry-run --env production");
    expect(output).toContain('env.MERLON_MODE ("observe")');
    expect(output).not.toMatch(/env\.ASSETS|examples\/shop/);
  });

  test("takes the first release's wrangler.toml", async () => {
    copyFileSync(join(ROOT, "tests/fixtures/released-wrangler.toml"), join(clone, "released.toml"));
    const deploy = "npx wrangler deploy --dry-run --config released.toml --env production";
    expect(await runAsUser(clone, deploy)).toContain("env.PURGE_LOG");
  });

  test("fails on a bad config", async () => {
    const broken = copyOfProject();
    appendFileSync(join(broken, "merlon.toml"), '\n[[rules]]\naction = "block"\nexpression = "nope"\n');
    const { status, stdout, stderr } = await startAsUser(broken, "npx wrangler deploy --dry-run").done;
    expect([status, stdout + stderr]).toEqual([1, expect.stringMatching(/merlon\.toml:\d+: error/)]);
  });

  test("binds in each environment what `merlon serve` does", () => {
    const wrangler = parse(readFileSync(join(ROOT, "wrangler.toml"), "utf8"));
    for (const { durable_objects } of [wrangler, wrangler.env.production]) {
      expect(
        Object.fromEntries(durable_objects.bindings.map(({ name, class_name }) => [name, class_name])),
      ).toEqual(OBJECT_BINDINGS);
    }
    expect(wrangler.migrations.flatMap((step) => step.new_sqlite_classes).sort()).toEqual(
      Object.values(OBJECT_BINDINGS).sort(),
    );
    expect(wrangler.compatibility_date).toBe(COMPATIBILITY_DATE);
  });
});
