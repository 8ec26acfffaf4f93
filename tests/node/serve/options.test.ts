import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { afterEach, expect, test, vi } from "vitest";
import { command } from "../../../cli/commands/serve.ts";
import { clusterOf } from "../../../cli/serve/cluster.ts";
import { openSockets } from "../../../cli/serve/sockets.ts";
import { runtimeOf } from "../../../worker/runtime.ts";
import { folderWith, merlon, ROOT } from "../../support/cli.ts";
import { serve } from "../../support/serve.ts";

afterEach(() => vi.unstubAllEnvs());

test.each([
  ["--tls-cert cert.pem", "--tls-cert and --tls-key go together"],
  ["--redirect-port 0", "--redirect-port needs --tls-cert"],
  ["--data=", "--data is empty"],
  ["--host=", "--host is empty"],
  ["--host 127.0.0.1:8080", "The port goes in --port"],
  ["--port 8443 --redirect-port 8443", "must differ from --port"],
  ["--metrics", "--metrics needs MERLON_READ_TOKEN"],
  ["--access-log absent/access.log", "cannot write the access log"],
])("`merlon serve %s` does not start", async (args, cause) => {
  const options = { cwd: folderWith({ "merlon.toml": 'origin = "none"' }), env: { MERLON_ADMIN_TOKEN: "" } };
  const { status, stderr } = await merlon(["serve", "--port", "0", ...args.split(" ")], options);
  expect([status, stderr]).toEqual([1, expect.stringContaining(cause)]);
});

test.each([
  ["10.0.0.1:7000", undefined, "go together"],
  ["10.0.0.1:7000", "bucket", "must be like s3://"],
  ["10.0.0.1", "s3://bucket", "private address and port"],
  ["0.0.0.0:7000", "s3://bucket", "private address and port"],
  ["10.0.0.1:7000", "s3://bucket", "needs WORKERD_CLUSTER_KEY"],
])("a cluster at %s on %s is refused", (address, bucket, cause) => {
  vi.stubEnv("WORKERD_CLUSTER_KEY", "too short");
  expect(() => clusterOf(address, bucket)).toThrow(cause);
});

test("under npm, which dies of SIGHUP, it names the process to signal", async () => {
  const server = await serve({ origin: "none" }, { env: { npm_lifecycle_script: "merlon" } });
  await server.stop();
  expect(server.running.stderr).toContain(`\`kill -HUP ${server.running.child.pid}\``);
});

test("an instance of a cluster differs from a lone one only in not being alone", () => {
  const alone = runtimeOf({ MERLON_RUNTIME: "serve" });
  expect(runtimeOf({ MERLON_RUNTIME: "cluster" })).toEqual({ ...alone, singleIsolate: false });
});

test("a host's name is listened on, and its port is free again afterwards", async () => {
  const wanted = { name: "site", host: "localhost", port: 0, option: "--port" };
  const first = await openSockets([wanted]);
  const [{ port }] = first.listeners;
  await expect(openSockets([{ ...wanted, port }])).rejects.toThrow("the port is in use");
  await first.close();
  await (await openSockets([{ ...wanted, port }])).close();
});

test.each([
  ["deploy/merlon.service", /(?<=merlon serve |MERLON_OPTIONS=)--[^"$\n]*/g],
  ["Dockerfile", /(?<="serve", )"--[^\]]*/g],
  ["docs/self-hosting.md", /(?<=^merlon serve )--.*/gm],
])("%s gives only options that exist", (file, pattern) => {
  const args = readFileSync(join(ROOT, file), "utf8")
    .match(pattern)
    .join(" ")
    .match(/[^\s",]+/g);
  expect(parseArgs({ args, options: command.options }).values.host).toBeOneOf(["0.0.0.0", "::"]);
});
