import { join } from "node:path";
import { folderWith, start } from "../support/cli.ts";
import { freePort } from "../support/project.ts";
import { until } from "../support/wait.ts";

/** An S3 bucket on loopback. `env` is what an instance needs to reach it. */
export async function startBucket() {
  const credentials = { accessKey: "merlon", secretKey: "a-key-for-tests-only" };
  const identities = [
    { name: "merlon", credentials: [credentials], actions: ["Admin", "Read", "Write", "List"] },
    { name: "anonymous", actions: ["Admin"] },
  ];
  const folder = folderWith({ "s3.json": JSON.stringify({ identities }) });
  const ports = {};
  for (const part of ["master", "volume", "filer", "s3"])
    for (const name of [`${part}.port`, `${part}.port.grpc`]) ports[name] = await freePort();
  const weed = start(
    "weed",
    [
      "server",
      "-ip=127.0.0.1",
      "-ip.bind=127.0.0.1",
      "-master.telemetry=false",
      "-master.volumeSizeLimitMB=64",
      "-volume.max=32",
      "-filer",
      "-s3",
      "-s3.port.iceberg=0",
      `-s3.config=${join(folder, "s3.json")}`,
      `-dir=${folder}`,
      ...Object.entries(ports).map(([name, port]) => `-${name}=${port}`),
    ],
    { cwd: folder },
  );
  const endpoint = `http://127.0.0.1:${ports["s3.port"]}`;
  function stop() {
    weed.child.kill("SIGKILL");
    return weed.done;
  }
  const put = (path) => () => {
    if (weed.ended) throw new Error(`SeaweedFS ended:\n${weed.stderr}`);
    return fetch(endpoint + path, { method: "PUT", body: path.endsWith("ready") ? "yes" : null }).then(
      ({ ok }) => ok,
      () => false,
    );
  };
  try {
    for (const path of ["/merlon", "/merlon/ready"]) await until(put(path), { timeout: 90_000, every: 250 });
  } catch (error) {
    await stop();
    throw error;
  }
  return {
    url: "s3://merlon/site",
    env: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_REGION: "us-east-1",
      AWS_ACCESS_KEY_ID: credentials.accessKey,
      AWS_SECRET_ACCESS_KEY: credentials.secretKey,
    },
    stop,
  };
}
