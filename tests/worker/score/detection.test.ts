import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { instantiate } from "../../../wasm/pkg/engine.js";
import { wafSchema } from "../../../worker/config/waf.ts";
import { ATTACKS } from "../../../worker/engine/attacks.ts";
import { Scorer } from "../../../worker/engine/scorer.ts";
import { createAttackScore } from "../../../worker/firewall/attack-score.ts";
import { RequestHeaders } from "../../../worker/http/request-headers.ts";
import { edgeWith, engine } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";

const EXAMPLES = {
  sqli: ["x' or 'a'='a", "it adds a condition that is always true or always false"],
  xss: ["<img src=x onerror=go(1)>", "it adds an event handler"],
  rce: ["a.txt; uname -a", "it ends a command and starts another"],
  traversal: ["../../../app/secret.key", "it climbs out of its folder"],
  nosqli: ["{$ne: 1}", "it puts a query operator where a value belongs"],
  ssti: ["{{913*17}}", "it is a template expression that does a sum, to prove that it ran"],
  ldap: ["bob)(&)", "it closes an LDAP filter and adds another"],
  xpath: ["x'] | //pin | //a['", "it adds a condition or a path to an XPath query"],
  xxe: ['<!ENTITY b SYSTEM "key">', "it declares an external entity"],
  deserialization: ['O:3:"Foo":0:{}', "it is a serialised PHP object"],
  crlf: ["en\r\nSet-Cookie: a=b", "it ends a line and adds an HTTP header"],
  ssrf: ["http://0x7f.1/admin", "it disguises an address inside the network"],
};
const [XSS] = EXAMPLES.xss;
const scorer = new Scorer(instantiate(engine), { cacheBytes: 1 << 16 });
const query = (fields) => `${new URLSearchParams(fields)}`;

function eventsOf({
  query = "",
  headers = {},
  body = undefined,
  waf = {},
  active = [],
  overrides = undefined,
}) {
  const facts = {
    path: "/",
    rawPath: "/",
    query,
    headers: new RequestHeaders(new Headers(headers)),
    body: body && {
      prefix: typeof body === "string" ? new TextEncoder().encode(body) : body,
      truncated: false,
    },
  };
  return createAttackScore({ ...v.parse(wafSchema, {}), ...waf })(scorer, facts, active, overrides);
}

describe.for(ATTACKS)("%s", (attack) => {
  const [text, reason] = EXAMPLES[attack];

  test("is named, with the same reason when it comes from the LRU", () => {
    for (const _ of [1, 2])
      expect(eventsOf({ query: query({ q: text }) })).toMatchObject([
        { finding: { attack, reason, field: "query.q" } },
      ]);
  });

  test("has a field in rules", async () => {
    captureLogs();
    const rules = [{ id: "a", expression: `cf.waf.score.${attack} le 20`, action: "block" }];
    const edge = edgeWith({ waf: { action: "off", managed: false }, rules });
    const [other] = EXAMPLES[attack === "ssrf" ? "ldap" : "ssrf"];
    expect(await Promise.all([text, other].map((q) => edge.status(`/?${query({ q })}`)))).toEqual([403, 200]);
  });
});

test("a wrapped attack is found under the outer field's name, and its exception", () => {
  const request = { query: query({ state: btoa(JSON.stringify({ next: XSS })) }) };
  const finding = { field: "query.state", reason: "inside JSON in Base64, it adds an event handler" };
  expect(eventsOf(request)).toMatchObject([{ finding }]);
  expect(eventsOf({ ...request, waf: { exceptions: [{ fields: ["query.state"] }] } })).toEqual([]);
});

test.for([
  ['{"user":{"$ne":null}}', 1],
  ['{"password":{"$gt":""}}', 1],
  ['{"filter":{"$where":"sleep(1)"}}', 1],
  ['{"filter":{"user":{"$ne":null}}}', 0],
  ['{"price":{"$gt":5},"$ref":"a"}', 0],
])("the operator in %s gives %i findings", ([body, count]) => {
  expect(eventsOf({ body })).toHaveLength(count);
});

test("any header is scored, and only logs unless log_only says otherwise", () => {
  const headers = { "X-Forwarded-Host": XSS };
  const finding = { field: "header.x-forwarded-host" };
  expect(eventsOf({ headers })).toMatchObject([{ action: "log", finding }]);
  expect(eventsOf({ headers, waf: { log_only: [] } })).toMatchObject([{ action: "block", finding }]);
  expect(
    eventsOf({ headers, waf: v.parse(wafSchema, { exceptions: [{ fields: [finding.field] }] }) }),
  ).toEqual([]);
});

test("protobuf is not read as text, unless it is text", () => {
  const headers = { "content-type": "application/x-protobuf" };
  const body = Uint8Array.of(8, 1, 18, XSS.length, ...new TextEncoder().encode(XSS));
  expect(eventsOf({ headers, body })).toEqual([]);
  expect(eventsOf({ headers, body: XSS })).toHaveLength(1);
});

test("rules and the score read the parts of either of two boundaries", async () => {
  const headers = { "content-type": "multipart/form-data; boundary=a; boundary=b" };
  const body = `--b\r\nContent-Disposition: form-data; name*=UTF-8''b%69o\r\n\r\n1 order by 9\r\n--b--`;
  expect(eventsOf({ headers, body })).toMatchObject([{ finding: { field: "form.bio" } }]);
  captureLogs();
  const rules = [
    { id: "a", expression: 'http.request.body.multipart["bio"][0] contains "by"', action: "block" },
  ];
  expect(
    await edgeWith({ waf: { action: "off" }, rules }).status("/", { method: "POST", headers, body }),
  ).toBe(403);
});

test("a request's own action and threshold, and new exceptions, leave the LRU alone", () => {
  const request = { query: query({ q: "union all select union all select from" }) };
  expect(eventsOf(request)).toEqual([]);
  const before = scorer.cacheStats();
  const finding = { reason: "it resembles one, but was not confirmed" };
  expect(eventsOf({ ...request, overrides: { action: "log", threshold: 50 } })).toMatchObject([
    { action: "log", finding },
  ]);

  const exceptions = Array.from({ length: 300 }, (_, index) => ({
    expression: "true",
    fields: [index === 299 ? "query.q" : "body"],
  }));
  const strict = { ...request, waf: { threshold: 50, exceptions } };
  expect([299, 299 - 256].map((position) => eventsOf({ ...strict, active: [position] }).length)).toEqual([
    0, 1,
  ]);
  expect(scorer.cacheStats()).toMatchObject({ hits: before.hits + 3, misses: before.misses });
});
