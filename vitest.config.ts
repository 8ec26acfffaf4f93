import { cloudflareTest } from "@cloudflare/vitest-plugin";
import { defineConfig } from "vitest/config";
import { COMPATIBILITY_DATE } from "./cli/serve/capnp.ts";
import { OBJECT_BINDINGS } from "./worker/storage/bindings.ts";

const durableObjects = Object.fromEntries(
  Object.entries(OBJECT_BINDINGS).map(([binding, className]) => [binding, { className, useSQLite: true }]),
);
// Generous, since these catch hangs and measure nothing.
const limits = { testTimeout: 90_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    silent: "passed-only",
    maxWorkers: 2,
    globalSetup: "tests/support/build.ts",
    projects: [
      {
        plugins: [
          cloudflareTest({
            main: "tests/support/worker.ts",
            remoteBindings: false,
            miniflare: {
              compatibilityDate: COMPATIBILITY_DATE,
              modulesRules: [{ type: "CompiledWasm", include: ["**/*.wasm"] }],
              durableObjects,
              images: { binding: "TEST_IMAGES" },
            },
          }),
        ],
        test: {
          name: "worker",
          include: ["tests/worker/**/*.test.ts"],
          globalSetup: "tests/support/shared-origin.ts",
          ...limits,
        },
      },
      { test: { name: "node", include: ["tests/node/**/*.test.ts"], ...limits } },
      // Not part of `npm test`: these need real apps or a bucket, or take minutes.
      { test: { name: "apps", include: ["tests/apps/*.test.ts"], ...limits } },
      { test: { name: "cluster", include: ["tests/cluster/*.test.ts"], ...limits, testTimeout: 180_000 } },
      { test: { name: "wordpress", include: ["tests/wordpress/*.test.ts"], ...limits } },
      {
        test: {
          name: "soak",
          include: ["tests/soak/*.test.ts"],
          testTimeout: 1_800_000,
          hookTimeout: 120_000,
        },
      },
    ],
  },
});
