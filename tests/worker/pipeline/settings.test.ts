import { expect, test } from "vitest";
import { edgeWith } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";
import { rule, SQL_INJECTION, under } from "../../support/rules.ts";

const ATTACK = SQL_INJECTION.slice(1);
const set = (expression, parameters) => rule("set_config", expression, parameters);
const statuses = (edge, paths) => Promise.all(paths.map((path) => edge.status(path)));

test("one host is observed while the others enforce", async () => {
  const logs = captureLogs();
  const rules = [set('http.host eq "new.example"', { mode: "observe" }), rule("block", under("/admin"))];
  const edge = edgeWith({ rules });
  const urls = ["new", "old"].flatMap((host) =>
    [`/${ATTACK}`, "/admin"].map((path) => `https://${host}.example${path}`),
  );
  expect(await statuses(edge, urls)).toEqual([200, 200, 403, 403]);
  expect(logs().every(({ host, enforced }) => enforced === (host === "old.example"))).toBe(true);
  expect(logs()).toHaveLength(4);
});

test("one path is enforced while the site observes, and the last match wins", async () => {
  captureLogs();
  const rules = [set(under("/a"), { mode: "enforce" }), set(under("/a/b"), { mode: "observe" })];
  const paths = ["/", "/a", "/a/b"].map((path) => path + ATTACK);
  expect(await statuses(edgeWith({ mode: "observe", rules }), paths)).toEqual([200, 403, 200]);
});

test.each([
  ["observe", "enforce", 200],
  ["enforce", "observe", 403],
  ["bypass", "enforce", 200],
])("MERLON_MODE=%s overrides a rule's %s", async (forced, mode, status) => {
  captureLogs();
  const edge = edgeWith({ rules: [set("true", { mode })] }, { variables: { MERLON_MODE: forced } });
  expect(await edge.status(SQL_INJECTION)).toBe(status);
});

test("the score's action is set by expression, and other rules go on acting", async () => {
  const logs = captureLogs();
  const rules = [
    set(under("/log"), { waf: { action: "log" } }),
    set(under("/off"), { waf: { action: "off" } }),
  ];
  const paths = [`/log${ATTACK}`, `/off${ATTACK}`, `/${ATTACK}`, "/off/.env"];
  expect(await statuses(edgeWith({ rules }), paths)).toEqual([200, 200, 403, 403]);
  expect(
    logs()
      .map(({ path, action }) => `${path} ${action}`)
      .sort(),
  ).toEqual(["/ block", "/log log", "/off/.env block"]);
});

test("a rule turns on a score that the file leaves off, for bodies too", async () => {
  captureLogs();
  const edge = edgeWith({
    waf: { action: "off", managed: false },
    rules: [set(under("/a"), { waf: { action: "block" } })],
  });
  const post = (path) => edge.status(path, { method: "POST", body: new URLSearchParams(ATTACK) });
  expect([await post("/a"), await post("/b")]).toEqual([403, 200]);
});

test("the threshold is set by expression", async () => {
  captureLogs();
  const headers = { "x-score": { operation: "set", expression: "to_string(cf.waf.score)" } };
  const reporting = edgeWith({
    waf: { action: "off" },
    rules: [rule("rewrite", "true", { headers }, { phase: "http_request_late_transform" })],
  });
  // The model decides which text is doubtful, so find one.
  const texts = [
    "select a from b",
    "1 or 1",
    "x; ls",
    "<b onx",
    "../a",
    "union all",
    "' or a",
    "sleep(",
    "a' --",
    "cat a | b",
  ];
  const scored = [];
  for (const text of texts) {
    const query = `?q=${encodeURIComponent(text)}`;
    scored.push({ query, score: Number((await reporting.seenByOrigin(`/${query}`)).headers["x-score"]) });
  }
  const { query, score } = scored.find(({ score }) => score > 20 && score <= 80);
  const rules = [
    set(under("/at"), { waf: { threshold: score } }),
    set(under("/under"), { waf: { threshold: score - 1 } }),
  ];
  expect(await statuses(edgeWith({ rules }), [`/at${query}`, `/under${query}`, `/${query}`])).toEqual([
    403, 200, 200,
  ]);
});

test("a path is observed only if every reading of it is", async () => {
  captureLogs();
  const edge = edgeWith({ waf: { managed: false }, rules: [set(under("/new/"), { mode: "observe" })] });
  expect(await statuses(edge, [`/new/a;b${ATTACK}`, `/new/..;/old${ATTACK}`])).toEqual([200, 403]);
});

test("a slow body is not refused where a rule observes", async () => {
  const edge = edgeWith({ waf: { body_timeout_ms: 100 }, rules: [set(under("/new"), { mode: "observe" })] });
  const slowly = () =>
    new ReadableStream({
      async pull(controller) {
        await scheduler.wait(400);
        controller.enqueue(new TextEncoder().encode("late"));
        controller.close();
      },
    });
  const post = (path) => edge.status(path, { method: "POST", body: slowly() });
  expect(await Promise.all([post("/new"), post("/old")])).toEqual([200, 408]);
});

test.each([
  [set("true", {}), "say what to set"],
  [set("true", { mode: "bypass" }), "mode"],
  [set("cf.waf.score lt 30", { mode: "enforce" }), "`cf.waf.score` is not known yet"],
  [set("http.request.body.size gt 9", { mode: "observe" }), "`http.request.body.size` is not known yet"],
])("refuses %j", (bad, cause) => expect(() => edgeWith({ rules: [bad] })).toThrow(cause));
