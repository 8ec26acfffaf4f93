import { expect, test } from "vitest";
import { createEdge } from "../../../worker/exports/worker.ts";
import { edgeWith } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";
import { rule } from "../../support/rules.ts";

const sending = (edit, phase = "http_request_late_transform") => ({
  rules: [rule("rewrite", "true", { headers: { "x-origin-key": { operation: "set", ...edit } } }, { phase })],
});
const CONFIG = sending({ secret: "ORIGIN_KEY" });
const FORGED = { headers: { "x-origin-key": "forged" } };

test.each(["enforce", "bypass"])("in %s mode the origin gets the variable's value", async (mode) => {
  const edge = edgeWith(CONFIG, { variables: { ORIGIN_KEY: "hunter2\n", MERLON_MODE: mode } });
  expect((await edge.seenByOrigin("/", FORGED)).headers["x-origin-key"]).toBe("hunter2");
});

test("neither the playground nor the list of rules shows it", async () => {
  const edge = edgeWith(CONFIG, { variables: { ORIGIN_KEY: "hunter2", MERLON_ADMIN_TOKEN: "token" } });
  const api = (path, init) =>
    edge.seenByOrigin(`/_merlon/api/${path}`, { ...init, headers: { authorization: "Bearer token" } });
  const traced = await api("trace", { method: "POST", body: JSON.stringify({ request: { url: "/" } }) });
  expect(traced.trace.requestHeaders).toEqual([
    { operation: "set", name: "x-origin-key", value: "(secret ORIGIN_KEY)" },
  ]);
  expect(JSON.stringify([traced, await api("rules"), await api("status")])).not.toContain("hunter2");
});

test("one that is missing fails at start-up, and else fails each request with its name in the log", async () => {
  expect(() => createEdge(CONFIG)).toThrow("the variable ORIGIN_KEY is not set");
  const logs = captureLogs();
  expect(
    await edgeWith({ ...CONFIG, mode: "observe" }, { variables: { ORIGIN_KEY: " " } }).status("/", FORGED),
  ).toBe(500);
  expect(logs("bad-variable")).toMatchObject([{ cause: expect.stringContaining("ORIGIN_KEY") }]);
});

test.each([
  [sending({ secret: "KEY" }, "http_response_headers_transform"), "would show its `secret` to every visitor"],
  [sending({ secret: "KEY", value: "a" }), "or else `secret`"],
  [sending({ secret: "MERLON_ADMIN_TOKEN" }), "must never be sent"],
  [sending({ secret: "s3cr3t-value!" }), "and not its value"],
])("refuses %j", (config, cause) => expect(() => edgeWith(config)).toThrow(cause));
