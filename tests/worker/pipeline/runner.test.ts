import { expect, test } from "vitest";
import { parseConfig } from "../../../worker/config/parse.ts";
import { Engine } from "../../../worker/engine/engine.ts";
import { createFirewall } from "../../../worker/firewall/firewall.ts";
import { createPipeline } from "../../../worker/phases.ts";
import { compilePolicy } from "../../../worker/policy/snapshot.ts";
import { engine as module } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";
import { rule, under } from "../../support/rules.ts";

const ctx = { waitUntil() {} };
const CLIENT = { "cf-connecting-ip": "192.0.2.1" };
const ok = () => new Response("ok");

/** One engine and one firewall, under which any number of configs can be compiled. */
function isolate() {
  const engine = new Engine(module, 2 ** 20);
  const firewall = createFirewall(parseConfig({}).challenge);
  function compile(config, host = {}) {
    const policy = compilePolicy(parseConfig(config), engine);
    const run = createPipeline(policy, { firewall, ...host });
    return (path, terminal = ok) =>
      run(policy.open(new Request(`https://a.example${path}`, { headers: CLIENT }), null, {}, ctx), terminal);
  }
  return { compile, scoreCache: () => engine.run(({ scorer }) => scorer.cacheStats()) };
}

const marking = (value) =>
  rule(
    "rewrite",
    "true",
    { headers: { "x-policy": { operation: "set", value } } },
    { phase: "http_response_headers_transform" },
  );

test("a request that no phase must wait for makes no promise", () => {
  const rules = [
    rule("block", under("/admin")),
    rule("set_config", "true", { mode: "enforce" }),
    marking("a"),
  ];
  expect(isolate().compile({ rules })("/page?colour=green")).toBeInstanceOf(Response);
});

test("a request ends under the policy that it began with", async () => {
  const { compile } = isolate();
  const origin = Promise.withResolvers();
  const slow = compile({ rules: [marking("old")] })("/", () => origin.promise);
  const quick = compile({ rules: [marking("new")] })("/");
  origin.resolve(ok());
  expect([await slow, quick].map(({ headers }) => headers.get("x-policy"))).toEqual(["old", "new"]);
});

test("counters and the score's cache outlive a policy, and a config that fails to compile", async () => {
  const { compile, scoreCache } = isolate();
  const rules = [{ ...rule("block", "true"), ratelimit: { period: 60, requests_per_period: 1 } }];
  const path = `/?q=${encodeURIComponent("it's a (fairly) long search, isn't it; or is it?")}`;
  expect((await compile({ rules })(path)).status).toBe(200);
  const { entries, hits } = scoreCache();
  expect(entries).toBeGreaterThan(0);
  expect(() => compile({ rules: [rule("block", "http.hots eq 1")] })).toThrow("http.hots");
  expect((await compile({ rules: [...rules, marking("new")] })(path)).status).toBe(429);
  expect(scoreCache().entries).toBe(entries);
  expect(scoreCache().hits).toBeGreaterThan(hits);
});

test.each([
  ["throws", () => JSON.parse("{")],
  ["rejects", async () => JSON.parse("{")],
])(
  "a terminal that %s gives 500, which is logged and recorded, and which no rule edits",
  async (_, terminal) => {
    const logs = captureLogs();
    const recorded = [];
    const record = (_, { status }) => void recorded.push(status);
    const response = await isolate().compile({ rules: [marking("a")] }, { record })("/", terminal);
    expect([response.status, response.headers.get("x-policy"), recorded]).toEqual([500, null, [500]]);
    expect(logs("phase-failed")).toMatchObject([{ phase: "terminal" }]);
  },
);
