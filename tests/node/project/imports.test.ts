import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../support/cli.ts";

const FEATURES = ["firewall", "bots", "routing", "cache", "transform", "origin", "analytics"];
/** Lowest first. Code may import only its own part, or one in a lower layer. */
const LAYERS = [
  ["util"],
  ["runtime.ts", "http", "storage"],
  ["engine", "lists"],
  ["config"],
  ["pipeline"],
  FEATURES,
  ["policy"],
  ["live"],
  ["phases.ts"],
  ["trace", "doctor"],
  ["tune"],
  ["endpoints"],
  ["speedtest", "components"],
  ["mounts"],
  ["parts.ts", "objects.ts"],
  ["edge.ts"],
  ["exports", "self-hosted"],
  ["index.ts", "self-hosted.ts"],
  ["demo.ts"],
];
const layerOf = (part) => LAYERS.findIndex((layer) => layer.includes(part));

/** Every import of this project's own code, but not of types alone, which leave nothing behind. */
function importsIn(pattern) {
  return globSync(pattern, { cwd: ROOT }).flatMap((from) =>
    [
      ...readFileSync(join(ROOT, from), "utf8").matchAll(
        /(?:^(?:import|export) (?!type )[^;=]*?from |=> (import\())"(\.[^"]+)"/gm,
      ),
    ].map(([, call, path]) => ({ from, to: join(dirname(from), path), isDynamic: call !== undefined })),
  );
}
const partOf = (path) => path.split("/")[1];

test("imports in the Worker point one way, and no feature imports another", () => {
  const imports = importsIn("worker/**/*.ts").filter(({ to }) => to.startsWith("worker/"));
  expect(imports.length).toBeGreaterThan(100);
  expect(
    imports.filter(
      ({ from, to }) =>
        layerOf(partOf(to)) < 0 ||
        (partOf(from) !== partOf(to) && layerOf(partOf(to)) >= layerOf(partOf(from))),
    ),
  ).toEqual([]);
});

test("the Worker imports nothing of the command, the scripts or the tests", () => {
  expect(importsIn("worker/**/*.ts").filter(({ to }) => /^(cli|scripts|tests|bench)\//.test(to))).toEqual([]);
});

test("browser code takes from the Worker only files that import nothing themselves", () => {
  const taken = importsIn("{beacon,challenge,components,speedtest,dashboard}/**/*.{ts,tsx}").filter(
    ({ to }) => to.startsWith("worker/"),
  );
  expect(taken.filter(({ to }) => importsIn(to).length > 0)).toEqual([]);
});

/** The files that `entry` loads before it runs. */
function loadedAtStart(entry) {
  const files = new Set([entry]);
  for (const file of files) for (const { to, isDynamic } of importsIn(file)) if (!isDynamic) files.add(to);
  return [...files];
}

test("a new isolate loads no endpoint, and none of the browser's files", () => {
  const loaded = ["worker/exports/worker.ts", "worker/objects.ts"].flatMap(loadedAtStart);
  expect(loaded).toContain("worker/cache/cache.ts");
  expect(
    loaded.filter((file) => /^generated|^worker\/(mounts|trace|tune|speedtest)\/|router/.test(file)),
  ).toEqual([]);
});

// Write any other character in a regex as an escape. The bundler does that for strings.
test("the Worker's script is all ASCII, so that the runtime holds it in one byte a character", () => {
  const script = readFileSync(join(ROOT, "dist/self-hosted.js"), "utf8");
  expect(script.match(/.{0,40}\P{ASCII}/gu)).toBeNull();
});
