import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { openLink } from "../../../bench/speedtest/link.ts";
import { merlon, ROOT, start } from "../../support/cli.ts";
import { serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

const CONFIG = { origin: "none", speedtest: { enabled: true } };
const SHAPE = { downMbit: 20, upMbit: 10, roundTripMs: 20, jitterMs: 0 };
const BRIEF = ["--max-megabytes", "2", "--no-store"];

const links = [];
let site;
beforeAll(async () => {
  site = await serve(CONFIG);
});
afterAll(async () => {
  for (const link of links) link.close();
  await site.stop();
});

/** Each test has a link of its own, so that they can run side by side. */
async function newLink() {
  const link = await openLink(site.url, SHAPE);
  links.push(link);
  return link;
}

test.concurrent("--json gives the link's figures in bit/s and ms, and the site stores them", async () => {
  const link = await newLink();
  const { status, stdout } = await merlon(["speedtest", link.url, "--json"]);
  const result = JSON.parse(stdout);
  expect([status, result.status, result.problems]).toEqual([0, "complete", []]);
  // Wide enough for a busy machine: this checks units and directions, and the benchmark checks accuracy.
  expect(Math.abs(Math.log2(result.download / 20e6))).toBeLessThan(0.9);
  expect(Math.abs(Math.log2(result.upload / 10e6))).toBeLessThan(0.9);
  expect(result.latency).toBeGreaterThan(18);
  expect(result.jitter).toBeGreaterThan(0);
  expect(Math.min(result.downloadLatency, result.uploadLatency)).toBeGreaterThan(60);

  const stored = await until(async () => {
    const { total } = await (await site.api("/analytics/speedtests")).json();
    return total.count > 0 && total;
  });
  expect(stored.count).toBe(1);
  expect(stored.measures.download.mean / result.download).toBeCloseTo(1, 1);
});

test.concurrent("it takes the page's address, and prints for people", async () => {
  const link = await newLink();
  const { status, stdout, stderr } = await merlon(["speedtest", `${link.url}/_merlon/speed/`, ...BRIEF]);
  expect(status).toBe(0);
  expect(stderr).toContain("with at most 2 MB");
  expect(stderr).toContain("Download: cut short, so this figure may be low.");
  expect(stdout).toMatch(/^Download +[\d.]+ Mbit\/s\nUpload +[\d.]+ Mbit\/s\nLatency +[\d.]+ ms\n/);
});

test.concurrent("--csv prints the samples", async () => {
  const link = await newLink();
  const { stdout } = await merlon(["speedtest", link.url, "--csv", ...BRIEF]);
  expect(stdout).toMatch(/^phase,kind,at_ms,value,unit,bytes\r\nidle,ping,\d+,[\d.]+,ms,0\r\n/);
});

test.concurrent("a link that dies during the download ends the command by its deadline, with what was measured", async () => {
  const dying = await newLink();
  const running = merlon(["speedtest", dying.url, "--json", "--deadline", "15"]);
  await until(() => dying.bytes() > 1_000_000, { timeout: 60_000 });
  dying.cut();
  const { status, stdout } = await running;
  expect(status).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({ status: "partial", download: expect.any(Number), upload: null });
});

test.concurrent("a site without the test gives nulls, the cause and status 1", async () => {
  const plain = await serve({ origin: "none" });
  const { status, stdout, stderr } = await merlon(["speedtest", plain.url, "--json"]).finally(() =>
    plain.stop(),
  );
  expect(status).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({ status: "failed", download: null, latency: null });
  expect(stderr).toContain("switched off");
});

test.each([
  [["not a url"], "is not an address"],
  [["http://127.0.0.1", "--deadline", "0"], "--deadline must be"],
  [["http://127.0.0.1", "--json", "--csv"], "Choose one"],
])("%j is refused", async (args, message) => {
  expect(await merlon(["speedtest", ...args])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(message),
  });
});

test.concurrent("the manual's example runs", async () => {
  const [, example] = /```js\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs/speed-test.md"), "utf8"));
  const code = example
    .replace("merlon/speedtest", "./speedtest/engine.ts")
    .replace(/"https?:.*?"/, JSON.stringify((await newLink()).url));
  expect(code).toContain('runSpeedTest("http://127.0.0.1');
  const { stdout, stderr } = await start(process.execPath, ["--input-type=module", "--eval", code]).done;
  expect([stdout, stderr]).toEqual([expect.stringMatching(/^complete [\d.]+ [\d.]+\n$/), ""]);
});

test("the largest download arrives whole, with its length", async () => {
  const response = await site.fetch("/_merlon/speed/__down?bytes=250000000");
  let bytes = 0;
  for await (const chunk of response.body) bytes += chunk.length;
  expect([bytes, response.headers.get("content-length")]).toEqual([250e6, "250000000"]);
});

test.concurrent("a test fits itself into the site's allowance", async () => {
  const small = await serve({ origin: "none", speedtest: { enabled: true, megabytes_per_minute: 3 } });
  const link = await openLink(small.url, SHAPE);
  links.push(link);
  const { stdout } = await merlon(["speedtest", link.url, "--json"]).finally(() => small.stop());
  expect(JSON.parse(stdout)).toMatchObject({ status: "complete", mayBeLow: ["download", "upload"] });
});
