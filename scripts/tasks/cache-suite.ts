// Runs the npm edition of http-tests/cache-tests against `merlon serve`, with nothing configured but the origin.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { buildAll } from "../build/all.ts";
import { EXPECTED_FAILURES } from "../cache-suite/expected-failures.ts";
import { exitWith, ROOT, SetupError, say, step, TOOLCHAIN } from "../toolchain/shell.mjs";

const PACKAGE = "http-cache-tests";
const VERSION = "0.4.5";
const INSTALLED = join(TOOLCHAIN, `cache-suite-${VERSION}`);
const SUITE = join(INSTALLED, "node_modules", PACKAGE);

interface Test {
  id: string;
  kind?: "required" | "optimal" | "check";
  depends_on?: string[];
}
type Results = Record<string, true | [kind: string, message: string]>;

/** Its dependencies are old and large, so it stays out of the project's lockfile. */
function install(): void {
  if (existsSync(join(INSTALLED, "package-lock.json"))) return;
  say(`installing ${PACKAGE}@${VERSION} into .toolchain/`);
  mkdirSync(INSTALLED, { recursive: true });
  step("npm", [
    "install",
    "--no-audit",
    "--no-fund",
    "--ignore-scripts",
    "--prefix",
    INSTALLED,
    `${PACKAGE}@${VERSION}`,
  ]);
}

/** Runs `use` with the address that a server prints, and stops the server afterwards. */
async function withServer<Result>(
  args: string[],
  env: object,
  use: (url: string) => Promise<Result>,
): Promise<Result> {
  const child = spawn(process.execPath, args, { cwd: SUITE, env: { ...process.env, ...env } });
  const closed = once(child, "close");
  let output = "";
  const listening = new Promise<string>((resolve, reject) => {
    const read = (text: Buffer) => {
      output += text;
      const url = /listening on (http:\/\/[\d.]+:\d+)\D/i.exec(output)?.[1];
      if (url) resolve(url);
    };
    child.stdout.on("data", read);
    child.stderr.on("data", read);
    void closed.then(() => reject(new SetupError(`a server did not start:\n${output}`)));
  });
  try {
    return await use(await listening);
  } finally {
    child.kill();
    await closed;
  }
}

function runSuite(scratch: string): Promise<Results> {
  const origin = [
    "--import",
    pathToFileURL(join(ROOT, "scripts/cache-suite/loopback-only.mjs")).href,
    "server/server.mjs",
  ];
  const settings = {
    npm_config_protocol: "http",
    npm_config_port: "0",
    npm_config_pidfile: join(scratch, "pid"),
  };
  return withServer(origin, settings, (originUrl) => {
    const config = join(scratch, "merlon.toml");
    writeFileSync(config, `origin = "${originUrl}"\n\n[waf]\naction = "off"\nmanaged = false\n`);
    const serve = [
      join(ROOT, "cli/bin.ts"),
      "serve",
      "--config",
      config,
      "--port",
      "0",
      "--data",
      join(scratch, "data"),
    ];
    return withServer(serve, {}, async (url) => {
      const env = { ...process.env, npm_config_base: url, npm_config_id: "", npm_package_config_id: "" };
      const { stdout } = await promisify(execFile)(process.execPath, ["--no-warnings", "cli.mjs"], {
        cwd: SUITE,
        env,
      });
      return JSON.parse(stdout) as Results;
    });
  });
}

/** Prints the counts, and returns what differs from the list of expected failures. */
function report(tests: Test[], results: Results): string[] {
  const failureOf = (id: string): string | undefined => {
    const failed = tests.find((test) => test.id === id)?.depends_on?.find(failureOf);
    const result = results[id];
    if (failed) return `it depends on ${failed}`;
    return result === true ? undefined : (result?.[1] ?? "it did not run");
  };
  const surprises: string[] = [];
  for (const kind of ["required", "optimal"]) {
    const counted = tests.filter((test) => (test.kind ?? "required") === kind && test.id in results);
    const failing = counted.filter(({ id }) => failureOf(id));
    console.log(`${kind}: ${counted.length - failing.length} of ${counted.length} pass`);
    for (const { id } of failing) {
      const reason = EXPECTED_FAILURES.get(id);
      if (reason) console.log(`  ${id}: ${reason}`);
      else surprises.push(`${id} failed: ${failureOf(id)}`);
    }
  }
  const mended = [...EXPECTED_FAILURES.keys()].filter((id) => !(id in results) || !failureOf(id));
  return [...surprises, ...mended.map((id) => `${id} is listed as an expected failure, but did not fail`)];
}

await exitWith(async () => {
  install();
  await buildAll();
  const scratch = mkdtempSync(join(tmpdir(), "merlon-cache-suite-"));
  try {
    const results = await runSuite(scratch);
    const groups: { tests: Test[] }[] = (await import(pathToFileURL(join(SUITE, "tests/index.mjs")).href))
      .default;
    const surprises = report(
      groups.flatMap(({ tests }) => tests),
      results,
    );
    for (const surprise of surprises) console.log(`UNEXPECTED: ${surprise}`);
    return surprises.length === 0 ? 0 : 1;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
});
