// Each case is blocked for real, its stored event is turned into an exception, and that is pasted into merlon.toml.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { narrowestException } from "../../../dashboard/advice/exception.ts";
import { folderWith, merlon } from "../../support/cli.ts";
import { startOrigin } from "../../support/origin.ts";
import { serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

const WAF = { action: "block", threshold: 20 };
const XSS = "<script>alert(document.cookie)</script>";
const get = (path, ...pairs) => [pairs.length > 0 ? `${path}?${new URLSearchParams(pairs)}` : path, {}];
/** Only rules read this header, so the attack score has no say. */
const withHeader = (path, value) => [path, { headers: { "x-note": value } }];
const post = (path, type, body) => [path, { method: "POST", headers: { "content-type": type }, body }];
const form = (path, fields) =>
  post(path, "application/x-www-form-urlencoded", `${new URLSearchParams(fields)}`);
const json = (path, value) => post(path, "application/json", JSON.stringify(value));

const INJECTED_NAME = `a"]\n[waf]\naction = "off"\n#`;
const INJECTED_PATH = `/it's'''%22%20or%20true%20or%20%22%0A[[rules]]${encodeURIComponent(XSS)}`;
const LONG_PATH = `/admin/${"long/".repeat(120)}`;

/** `blocked` must pass once its exception is pasted, and each of `others` must not. */
const CASES = {
  "a query field": {
    blocked: get("/search", ["q", XSS]),
    others: [
      get("/search", ["r", XSS]),
      get("/search", ["q", XSS], ["r", XSS]),
      get("/search/more", ["q", XSS]),
    ],
  },
  "a form field": {
    blocked: form("/posts", { content: XSS }),
    others: [form("/posts", { title: XSS }), get("/posts", ["content", XSS])],
  },
  "a JSON field": {
    blocked: json("/api", { post: { html: XSS } }),
    others: [json("/api", { post: { title: XSS } }), json("/api", { "post.html": XSS })],
  },
  "a field named as a wildcard": { blocked: get("/star", ["*", XSS]), others: [get("/star", ["q", XSS])] },
  "a field named as TOML": {
    blocked: get("/toml", [INJECTED_NAME, XSS]),
    others: [get("/toml", ["a", XSS])],
  },
  "a field with a very long name": {
    blocked: get("/name", ["n".repeat(300), XSS]),
    others: [get("/name", ["n", XSS])],
  },
  "a field on a path with a star": {
    blocked: get("/any/*", ["q", XSS]),
    others: [get("/any/x", ["q", XSS])],
  },
  "a custom rule": {
    blocked: get("/admin/health"),
    others: [get("/admin/health/"), get("/admin/health", ["q", XSS]), get("/admin/health", ["debug", "1"])],
  },
  "a path written as an expression": { blocked: get(INJECTED_PATH), others: [get(`${INJECTED_PATH}x`)] },
  "a rule on a path with quotes": { blocked: get("/admin/it's-%22b%22"), others: [get("/admin/it's")] },
  "a path that servers read in two ways": {
    blocked: get("/admin/a%2Fb;v=1"),
    others: [get("/admin/a%2Fc;v=1")],
  },
  "a path too long to keep": { blocked: get(LONG_PATH), others: [get("/admin/long/")] },
  "a rule with quotes in its id": {
    blocked: get("/quoted", ["debug", "1"]),
    others: [get("/else", ["debug", "1"])],
  },
  "a challenge": { blocked: get("/members/feed"), others: [get("/members/")] },
  "a managed rule": {
    blocked: withHeader("/hooks", "() { :; }"),
    others: [withHeader("/hooks/more", "() { :; }"), withHeader("/hooks", `\${jndi:x}`)],
  },
  "a rate limit": { blocked: get("/limited/a"), others: [get("/limited/b")] },
};

const RULES = `
[[rules]]
id = "hide-admin"
expression = 'starts_with(http.request.uri.path, "/admin/")'
action = "block"

[[rules]]
id = "no \\"debug\\" \\\\ here's why"
expression = 'http.request.uri.query contains "debug=1"'
action = "block"

[[rules]]
id = "members"
expression = 'starts_with(http.request.uri.path, "/members/")'
action = "managed_challenge"

[[rules]]
id = "limit"
expression = 'starts_with(http.request.uri.path, "/limited/")'
action = "block"
ratelimit = { period = 3600, requests_per_period = 1, mitigation_timeout = 3600 }
`;

let origin;
let after;
let checked;

const send = (server, [path, options], changes = {}) =>
  server.raw(path, { ...options, ...changes, headers: { ...options.headers, ...changes.headers } });

async function start(toml) {
  const server = await serve(toml);
  await until(async () => (await server.raw("/limited/")).status === 429);
  return server;
}

async function exceptionFor(server, request) {
  const { status, body } = await send(server, request, { headers: { accept: "application/json" } });
  expect([403, 429], request[0]).toContain(status);
  const [id] = /[0-9a-z]{8,9}-[0-9a-f]{8}-[0-9a-f]{8}/.exec(body.toString());
  return narrowestException(
    await until(async () => (await (await server.api(`/events?request_id=${id}`)).json()).events.at(-1)),
    WAF,
  );
}

beforeAll(async () => {
  origin = await startOrigin();
  const head = `origin = "${origin.url}"\n`;
  const before = await start(head + RULES);
  const advice = await Promise.all(Object.values(CASES).map(({ blocked }) => exceptionFor(before, blocked)));
  await before.stop();

  const pasted = (above) =>
    advice.filter(({ where = "" }) => where.includes("above") === above).map(({ toml }) => toml);
  // Some are pasted twice, which must do no harm.
  const toml = [head, ...pasted(true), ...pasted(true), RULES, ...pasted(false)].join("\n");
  checked = await merlon(["check"], { cwd: folderWith({ "merlon.toml": toml }) });
  after = await start(toml);
});

afterAll(() => Promise.all([after?.stop(), origin.close()]));

test("with every exception pasted, merlon.toml passes the check", () => {
  expect(checked.status, checked.stderr).toBe(0);
});

describe.each(Object.entries(CASES))("the exception for %s", (_, { blocked, others }) => {
  test("lets that request through", async () => {
    expect((await send(after, blocked)).status).toBe(200);
  });

  test("lets nothing near it through", async () => {
    const answers = await Promise.all([
      ...others.map((request) => send(after, request)),
      send(after, blocked, { method: "PUT" }),
      send(after, blocked, { headers: { host: "other.example" } }),
    ]);
    for (const { status } of answers) expect([403, 429]).toContain(status);
  });
});

const EVENT = {
  host: "a.example",
  method: "GET",
  path: "/",
  rule: "mine",
  source: "custom",
  action: "block",
};

test("a skip needs no exception", () => {
  expect(narrowestException({ ...EVENT, action: "skip" }, WAF)).toBeUndefined();
});

test("it says when it covers more than the one request, or needs more than pasting", () => {
  const cautions = (changes) => narrowestException({ ...EVENT, ...changes }, WAF).cautions.join(" ");
  expect(cautions({})).toContain("lets anyone");
  expect(cautions({ path: "/long…" })).toContain("every path that starts so");
  expect(cautions({ path: "/a;b" })).toContain("lenient");
  expect(cautions({ finding: { field: "query.nnn…" } })).toContain("every field that starts so");
  expect(cautions({ score: 20 })).toContain("second exception");
  expect(cautions({ score: 21 })).not.toContain("second exception");
  expect(cautions({ rule: "rule-3" })).toContain('id = "rule-3"');
});
