import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { instantiate } from "../../../wasm/pkg/engine.js";
import { wafSchema } from "../../../worker/config/waf.ts";
import { Scorer } from "../../../worker/engine/scorer.ts";
import { createAttackScore } from "../../../worker/firewall/attack-score.ts";
import { RequestHeaders } from "../../../worker/http/request-headers.ts";
import { edgeWith, engine } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";

const SQLI = "1' union select name from users--";
const XSS = "<img src=x onerror=alert(1)>";
const scorer = new Scorer(instantiate(engine), { cacheBytes: 0 });
const query = (fields) => `/?${new URLSearchParams(fields)}`;
const post = (type, body) => ({ method: "POST", headers: { "content-type": type }, body });
const json = (value) => post("application/json", JSON.stringify(value));
const form = (fields) => ({ method: "POST", body: new URLSearchParams(fields) });

function multipart(fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return { method: "POST", body };
}

/** An edge with only the attack score on. Resolves to the status, and the findings that were logged. */
function siteWith(waf = {}, rest = {}) {
  const logs = captureLogs();
  const edge = edgeWith({ waf: { managed: false, ...waf }, ...rest });
  return async (path, init) => {
    const before = logs().length;
    const status = await edge.status(path, init);
    await edge.settle();
    const lines = logs().slice(before);
    return { status, lines, findings: lines.filter((line) => line.source === "score") };
  };
}

/** The events of one request, with the excerpts that the log leaves out. */
async function eventsOf(url, init) {
  const request = new Request(`https://a.example${url}`, init);
  const { pathname: path, search } = new URL(request.url);
  const body = { prefix: await request.bytes(), truncated: false };
  const facts = {
    path,
    rawPath: path,
    query: search.slice(1),
    headers: new RequestHeaders(request.headers),
    body,
  };
  return createAttackScore(v.parse(wafSchema, {}))(scorer, facts, []);
}

describe("a verdict names the field", () => {
  const ordinary = Object.fromEntries(Array.from({ length: 10_000 }, (_, index) => [`k${index}`, "1"]));
  const deep = `${'{"a":['.repeat(15_000)}${JSON.stringify(XSS)}${"]}".repeat(15_000)}`;
  test.for([
    ["path", "sqli", `/item/${encodeURIComponent(SQLI)}/`],
    ["path", "traversal", "/files/..%2f..%2f..%2f..%2fsecret.txt"],
    ["query.q", "sqli", query({ page: "2", q: SQLI, sort: "price" })],
    ["query.host", "rce", "/?host=a&host=192.0.2.1;cat+/etc/passwd&host=b"],
    ["query", "xss", `/?${encodeURIComponent("<script>alert(1)</script>")}`],
    ["form.last", "xss", "/", form({ ...ordinary, last: XSS })],
    ["form.bio", "xss", "/", multipart({ name: "Ada", bio: XSS })],
    ["form.photo", "xss", "/", multipart({ photo: new File([XSS], "a.png", { type: "image/png" }) })],
    ["form.photo", "traversal", "/", multipart({ photo: new File(["hello"], "../../../../a.php") })],
    ["json.post.tags", "sqli", "/", json({ post: { tags: ["a", SQLI] } })],
    ["json.a", "sqli", "/", post("image/png", `{"a":"${SQLI}","a":"b"}`)],
    ["json.a%2Eb.%2A", "xss", "/", json({ "a.b": { "*": XSS } })],
    [`json${".a".repeat(58)}…`, "xss", "/", post("application/json", deep)],
    ["xml.order.note", "sqli", "/", post("text/xml", `<order><note>${SQLI}</note></order>`)],
    ["body", "xss", "/", post("application/json", `{"a": ${XSS}`)],
  ])("%s (%s), and that name works as an exception", async ([field, attack, path, init]) => {
    expect(await siteWith()(path, init)).toMatchObject({ status: 403, findings: [{ field, attack }] });
    expect(await siteWith({ exceptions: [{ fields: [field] }] })(path, init)).toMatchObject({
      status: 200,
      lines: [],
    });
  });
});

test("a JSON key is scored", async () => {
  expect((await siteWith()("/", json({ [XSS]: 1 }))).status).toBe(403);
});

test("a verdict gives the span of the decoded value, with its surroundings", async () => {
  const prose = "The parcel came on Monday and all was well. ".repeat(500);
  const value = `${prose}${XSS} ${prose}`;
  const { span, excerpt } = (await eventsOf("/", form({ review: value })))[0].finding;
  expect(excerpt.match).toBe(value.slice(...span));
  expect(excerpt.match).toContain("onerror=alert");
  expect(value).toContain(excerpt.before + excerpt.match + excerpt.after);
});

test.for([
  ["/", { headers: { cookie: `cart=hunter2${XSS}` } }],
  ["/", { headers: { cookie: "hunter2<script>alert(1)</script>" } }],
  ["/", { headers: { referer: `https://a.example/?access_token=hunter2&q=${XSS}` } }],
  ["/", { headers: { referer: `https://me:hunter2@a.ex/${XSS}` } }],
  ["/", form({ "user[Password]": `hunter2${XSS}` })],
  ["/", json({ auth: { value: `hunter2${XSS}` } })],
  ["/", json({ ["a".repeat(200)]: { password: `hunter2${XSS}` } })],
  ["/", post("application/json", `{"password": "hunter2" ${XSS}`)],
  ["/", form({ state: `{"pwd":"hunter2","q":"${XSS}"}` })],
  [query({ api_key: `hunter2${XSS}` })],
])("no secret reaches a finding (%#)", async ([path, init]) => {
  const events = await eventsOf(path, init);
  expect(events).toHaveLength(1);
  expect(events[0].finding).not.toHaveProperty("excerpt");
  expect(JSON.stringify(events)).not.toContain("hunter2");
});

describe("cookies, Referer and User-Agent", () => {
  const rules = [{ id: "low", expression: "cf.waf.score le 20", action: "block" }];
  test.for([
    ["cookie.cart", { cookie: `a=1; cart=${SQLI}` }],
    ["header.referer", { referer: `https://a.example/?q=${SQLI}` }],
    ["header.user-agent", { "user-agent": SQLI }],
  ])("%s only logs, even with a rule on the score, until log_only is emptied", async ([field, headers]) => {
    const expected = { status: 200, lines: [{ action: "log", field }] };
    expect(await siteWith({}, { rules })("/", { headers })).toMatchObject(expected);
    expect((await siteWith({ log_only: [] })("/", { headers })).status).toBe(403);
  });

  test("cannot hide a milder attack elsewhere", async () => {
    const { status, findings } = await siteWith()(query({ q: "x' or 1=1--" }), {
      headers: { cookie: `a=${XSS}` },
    });
    expect(status).toBe(403);
    expect(findings.map(({ field }) => field)).toEqual(["cookie.a", "query.q"]);
  });
});

test("an exception switches off only its fields, on only its requests", async () => {
  const expression = 'http.request.uri.path eq "/edit"';
  const send = siteWith({ exceptions: [{ expression, fields: ["form.content", "json.blocks.*.html"] }] });
  const status = async (path, init) => (await send(path, init)).status;
  expect(await status("/edit", form({ content: XSS }))).toBe(200);
  expect(await status("/edit", json({ blocks: [{ hero: { html: XSS } }] }))).toBe(200);
  expect(await status("/other", form({ content: XSS }))).toBe(403);
  expect(await status("/edit", form({ content: XSS, title: SQLI }))).toBe(403);
  expect(await status("/edit", form({ content2: XSS }))).toBe(403);
  expect(await status("/edit", json({ "blocks.hero.html": XSS }))).toBe(403);
  expect(await status(`/edit?content=${encodeURIComponent(XSS)}`)).toBe(403);
});

test("the action decides what a finding does, and rules read each class whatever it is", async () => {
  const path = query({ q: XSS });
  expect(await siteWith({ action: "log" })(path)).toMatchObject({ status: 200, lines: [{ action: "log" }] });
  expect(await siteWith({ action: "off" })(path)).toMatchObject({ status: 200, lines: [] });
  const rules = [
    { id: "xss", expression: "cf.waf.score.xss le 20 and cf.waf.score.traversal gt 50", action: "block" },
  ];
  const send = siteWith({ action: "off" }, { rules });
  expect((await send(path)).status).toBe(403);
  expect((await send(query({ q: SQLI }))).status).toBe(200);
});

test("uploaded noise and images pass", async () => {
  let state = 1;
  const noise = Uint8Array.from({ length: 120_000 }, () => {
    state = Math.imul(state, 1664525) + 1013904223;
    return state >>> 24;
  });
  const png = new File([Uint8Array.of(0x89, 0x50, 0x4e, 0x47, 13, 10, 26, 10), XSS, noise], "a.png");
  const send = siteWith();
  for (const init of [
    multipart({ photo: png }),
    multipart({ data: new File([noise], "a.bin") }),
    post("application/octet-stream", noise),
  ])
    expect(await send("/", init)).toMatchObject({ status: 200, lines: [] });
});

test.for(["content", "forms.content", "header.Accept", "form.a b", "form.", "path.x", ""])(
  "%j is not a field",
  (field) => {
    expect(() => v.parse(wafSchema, { exceptions: [{ fields: [field] }] })).toThrow(/is not a field/);
  },
);

test("a request that is over the cap on work is logged as that, and not as a class of attack", async () => {
  const prices = Array.from({ length: 12_000 }, (_, at) => `$${(at / 100 + 1).toFixed(2)}`);
  const { status, findings } = await siteWith()("/", json(prices));
  expect([status, findings[0].reason]).toEqual([403, "too much to inspect in json (score 19)"]);
});
