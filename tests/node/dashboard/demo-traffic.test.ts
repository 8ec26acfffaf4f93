import { readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { expect, onTestFinished, test } from "vitest";
import { ROOT, start } from "../../support/cli.ts";
import { startOrigin } from "../../support/origin.ts";
import { serve } from "../../support/serve.ts";

const demoTraffic = (...args) =>
  start(process.execPath, [join(ROOT, "scripts/tasks/demo-traffic.ts"), ...args]).done;

test("it leaves something in every view of the demo", { timeout: 240_000 }, async () => {
  const files = { "wrangler.toml": stringify({ assets: { directory: join(ROOT, "examples/shop") } }) };
  const server = await serve(readFileSync(join(ROOT, "merlon.toml"), "utf8"), { files });
  onTestFinished(() => server.stop());

  const { status, stderr } = await demoTraffic(server.url);
  expect(status, stderr).toBe(0);
  async function seen(dataset, dimension) {
    const { rows } = await (await server.api(`/analytics/${dataset}?group=${dimension}`)).json();
    return rows.map(({ labels }) => labels[dimension]).toSorted();
  }
  expect(await seen("requests", "tier")).toEqual(expect.arrayContaining(["memory", "origin"]));
  expect(await seen("firewall", "source")).toEqual(["custom", "managed", "rate-limit", "score"]);
  expect(await seen("vitals", "device")).toEqual(["desktop", "mobile"]);
  expect(await seen("culprits", "metric")).toEqual(expect.arrayContaining(["CLS", "INP"]));
  expect(await seen("culprits", "element")).toContain("#discount");
  expect(await seen("errors", "path")).toEqual(["/sale"]);
  expect(await seen("speedtests", "country")).toHaveLength(1);
});

test("it sends no attack to a site that is not the demo", async () => {
  const app = await startOrigin();
  onTestFinished(() => app.close());
  expect(await demoTraffic(app.url)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("not the demo shop"),
  });
  expect(app.requests.map(({ url }) => url)).toEqual(["/"]);

  const refused = await demoTraffic(app.url.replace("http:", "https:"));
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("only to http://127.0.0.1") });
  expect((await demoTraffic(app.url, "--minutes", "soon")).stderr).toContain("--minutes must be");
});
