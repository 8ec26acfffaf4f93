import { describe, expect, test } from "vitest";
import { degraded } from "../../../worker/util/log.ts";
import { edgeWith, ORIGIN } from "../../support/edge.ts";

const TOKEN = "a-token-for-tests-only";
const admin = (config, variables) =>
  edgeWith(config, { variables: { MERLON_ADMIN_TOKEN: TOKEN, ...variables } });
const statusOf = async (site) =>
  (await site.fetch("/_merlon/api/status", { headers: { authorization: `Bearer ${TOKEN}` } })).json();

describe.each(["", "dashboard.js", "dashboard.css", "dashboard.svg", "dashboard-editor.js"])(
  "/_merlon/%s",
  (name) => {
    const path = `/_merlon/${name}`;

    test("is served under a strict policy, past a rule that blocks everything", async () => {
      const response = await admin({ rules: [{ expression: "true", action: "block" }] }).fetch(path);
      expect(response.status).toBe(200);
      const policy = response.headers.get("content-security-policy");
      for (const directive of [
        "default-src 'none'",
        "script-src 'self';",
        "frame-ancestors 'none'",
        "trusted-types 'none'",
      ])
        expect(policy).toContain(directive);
      expect(policy).not.toMatch(/unsafe|\*|data:/);
      expect(await response.text()).not.toContain(TOKEN);
    });

    test("does not exist without a token, or off the admin host", async () => {
      expect(await edgeWith().status(path)).toBe(404);
      expect(await admin({ admin: { host: "admin.example" } }).status(path)).toBe(404);
    });
  },
);

describe("the status", () => {
  test("needs the token", async () => {
    expect(await admin().status("/_merlon/api/status")).toBe(401);
  });

  test.each([
    ["enforce", undefined, "enforce", "file"],
    ["observe", undefined, "observe", "file"],
    ["enforce", " Bypass ", "bypass", "MERLON_MODE"],
    ["enforce", "enforce", "enforce", "MERLON_MODE"],
    ["observe", "off", "observe", "file"],
  ])(
    "with %s in the file and MERLON_MODE=%s, gives %s from %s",
    async (written, variable, mode, modeSetBy) => {
      const status = await statusOf(admin({ mode: written }, { MERLON_MODE: variable }));
      expect(status).toMatchObject({ mode, modeSetBy });
      expect(status.faults).toHaveLength(variable === "off" ? 1 : 0);
    },
  );

  test("gives the settings that the dashboard explains", async () => {
    const endpoints = [{ name: "cdn", url: "https://cdn.example/100kb" }];
    const site = admin({
      beacon: { enabled: true, sites: ["https://blog.example"], sample_rate: 0.5 },
      speedtest: { enabled: true, compare: { endpoints } },
    });
    expect(await statusOf(site)).toMatchObject({
      runtime: "cloudflare",
      adminHost: null,
      waf: { action: "block", threshold: 20 },
      beacon: { enabled: true, inject: true, sites: ["https://blog.example"], sampleRate: 0.5 },
      speedtest: { enabled: true, endpoints },
      upperTier: { setting: "off", origins: [] },
    });
  });

  test("counts the origin's requests and the score cache's hits", async () => {
    const site = admin();
    for (let sent = 0; sent < 3; sent++)
      await site.status(`/?q=${"a value long enough to be worth keeping".repeat(2)}`);
    const { origins, scoreCache } = await statusOf(site);
    expect(origins).toMatchObject([{ backend: ORIGIN, state: "up", requests: 3, failures: 0 }]);
    expect(scoreCache.hits).toBeGreaterThanOrEqual(2);
  });

  test("lists a degraded part with its cause", async () => {
    degraded("images", new Error("no binding"));
    expect((await statusOf(admin())).degraded).toContainEqual(
      expect.objectContaining({ part: "images", cause: "no binding", count: 1 }),
    );
  });
});
