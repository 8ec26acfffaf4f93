import * as fc from "fast-check";
import { parse } from "smol-toml";
import { describe, expect, test } from "vitest";
import { lenientPaths, normalisePath } from "../../../worker/http/url.ts";
import { fieldPatternsOf, regexOf, templatesOf } from "../../../worker/tune/patterns.ts";
import { tune } from "../../../worker/tune/tune.ts";
import { judgeWith } from "./support.ts";

const [SECOND, HOUR] = [1000, 3_600_000];
const UUID = "3f2b8c1e-9a4d-4e7b-8c55-0d1f2a3b4c5d";
const NAMES = ["ada", "bob", "cy", "dee", "eve", "fay", "gus", "hal"];

/** By default each is another person's comment, a minute after the last. */
const alarms = (count, vary = {}) =>
  Array.from({ length: count }, (_, index) => ({
    source: "score",
    request: crypto.randomUUID(),
    client: `client ${index}`,
    time: index * 61 * SECOND,
    method: "POST",
    host: "example.com",
    path: `/issues/${index}/comments`,
    target: "form.content",
    kind: "xss",
    reason: "",
    offset: 40,
    status: 200,
    ...(typeof vary === "function" ? vary(index) : vary),
  }));
const managed = (rule, path) => ({ source: "managed", method: "GET", target: rule, kind: rule, path });
const tuned = (all, trust = false) => tune(all, { trust, hosts: [], pathPrefix: "", isCovered: () => false });
const outcomeOf = (...args) => {
  const { proposals, heldBack } = tuned(...args);
  return [...proposals.map(() => "proposed"), ...heldBack.map(({ cause }) => cause)].join();
};

describe("paths", () => {
  const templates = (...paths) => [...new Set(templatesOf(paths).values())];

  test.for([
    ["/issues/12/comments", "/issues/{number}/comments"],
    [`/notes/${UUID}.json`, "/notes/{uuid}.json"],
    ["/browse/PROJ-481", "/browse/PROJ-{number}"],
    ["/commit/9fceb02d0ae598e95dc970b74767f19372d61af8", "/commit/{hex:40}"],
    ["/d/V1StGXR8_Z5jdHi6B-myT/edit", "/d/{token:21}/edit"],
    ["/api/v2/oauth2/decade/facade", "/api/v2/oauth2/decade/facade"],
    ["/caf%C3%A9%20menu/7", "/caf%C3%A9%20menu/{number}"],
  ])("%s is %s", ([path, template]) => expect(templates(path)).toEqual([template]));

  test("a name is a wildcard only where many differ, and a fixed word remains", () => {
    const each = (path) => NAMES.map((name) => path.replaceAll("*", name));
    expect(templates(...each("/wiki/*/edit"))).toEqual(["/wiki/{name}/edit"]);
    expect(templates(...each("/*/*-app/issues/new"))).toEqual(["/{name}/{name}/issues/new"]);
    expect(templates(...each("/files/*.ipynb"))).toEqual(["/files/{name}.ipynb"]);
    expect(templates(...each("/wiki/*/edit"), "/admin/users/edit")).toEqual([
      "/wiki/{name}/edit",
      "/admin/users/edit",
    ]);
    expect(templates(...each("/wiki/*/edit").slice(1))).toHaveLength(7);
    expect(templates(...each("/*"))).toHaveLength(8);
    expect(templates(...each("/app/*.php"))).toHaveLength(8);
  });

  test("a template matches its own path, and a wildcard nothing that a server could read as another", () => {
    const pieces = ["1", "a", "f0", "-", ".", "..", ";", "%2F", "%5C", "%25", "/", "(", "+", "$", "[", UUID];
    const text = fc
      .array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 4 })
      .map((all) => all.join(""));
    const wide = ["{number}", "{name}", "{uuid}", "{hex:2}", "{token:4}"].map(
      (wildcard) => new RegExp(`^${regexOf(`/a/${wildcard}/b`)}$`),
    );
    let matches = 0;
    fc.assert(
      fc.property(text, (middle) => {
        const path = normalisePath(`/a/${middle}/b`);
        expect(path).toMatch(new RegExp(`^${regexOf(templates(path)[0])}$`));
        if (!wide.some((regex) => regex.test(path))) return;
        matches++;
        expect(lenientPaths(path)).toEqual([]);
        expect(path).toMatch(/^\/a\/[^/.%]+\/b$/);
      }),
      { seed: 1, numRuns: 2000 },
    );
    expect(matches).toBeGreaterThan(100);
  });
});

test("fields that differ in an index share a pattern, which never covers a whole form", () => {
  const fields = [
    "form.rows[0][text]",
    "form.rows[17][text]",
    "form.q_1",
    "form.1",
    "form.2",
    "form.h1",
    "form.h2",
  ];
  expect([...new Set(fieldPatternsOf(fields).values())]).toEqual(["form.rows[*][text]", ...fields.slice(2)]);
});

const flood = (index) => ({ client: "one", time: index * SECOND });
const sweep = (index) => ({ ...flood(index), kind: ["xss", "sqli", "rce", "ssti"][index % 4] });
const bare = { target: "query.q", offset: 1 };

test.for([
  ["three people's comments", alarms(3), "proposed", "proposed"],
  ["one person's, over hours", alarms(3, (i) => ({ client: "one", time: i * HOUR })), "proposed", "proposed"],
  ["a lone attack", alarms(1), "few", "proposed"],
  ["one person's tries", alarms(6, { client: "one" }), "few-clients", "proposed"],
  ["a flood", alarms(30, flood), "scanner", "proposed"],
  ["a sweep", alarms(8, sweep), "scanner", "scanner"],
  [
    "a sweep that changes its user agent",
    alarms(8, (i) => ({ ...sweep(i), client: `agent ${i}`, network: "AS64496" })),
    "scanner",
    "scanner",
  ],
  ["a sweep in a recording", alarms(8, (i) => ({ ...sweep(i), recorded: true })), "scanner", "proposed"],
  ["what the origin refused", alarms(5, { status: 500 }), "refused", "refused"],
  ["the internet's stray attacks", alarms(50, bare), "bare", "proposed"],
  ["the same from people who use the site", alarms(3, { ...bare, browsed: true }), "proposed", "proposed"],
  [
    "the same from one who browses and returns",
    alarms(5, (i) => ({ ...bare, browsed: true, client: "one", time: i * HOUR })),
    "few-clients",
    "proposed",
  ],
  ["probes that a site answers 200", alarms(50, managed("managed-env-file", "/api/.env")), "probe", "probe"],
  [
    "probes deep in .git",
    alarms(5, managed("managed-version-control", "/.git/refs/heads/a")),
    "probe",
    "probe",
  ],
  ["a file in a repository", alarms(3, managed("managed-env-file", "/a/b/src/.env")), "proposed", "proposed"],
  ["an exploit", alarms(5, managed("managed-shellshock", "/a/b/c/d")), "scanner", "scanner"],
  ["a path that was cut", alarms(5, { path: "/reset/…" }), "cut", "cut"],
])("%s", ([, all, outcome, trusted]) => {
  expect([outcomeOf(all), outcomeOf(all, true)]).toEqual([outcome, trusted]);
});

test("a scanner's slow requests around its burst count for nothing, and are shown where they would pass", () => {
  const scan = [...alarms(25, flood), ...alarms(3, (i) => ({ client: "one", time: (i + 2) * 120 * SECOND }))];
  expect(outcomeOf(scan)).toBe("scanner");
  expect(tuned([...scan, ...alarms(3)]).proposals).toMatchObject([
    { requests: 3, alsoPasses: { requests: 28 } },
  ]);
});

test("proposals are joined only where that opens nothing more, and work as pasted", async () => {
  const { proposals } = tuned([
    ...alarms(3),
    ...alarms(3, { target: "form.title" }),
    ...["form.content", "form.title"].flatMap((target) => alarms(3, { path: "/it's(new)", target })),
    ...alarms(3, { path: "/wiki", target: "form.text" }),
    ...alarms(3, { path: "/wiki", target: "form.text", method: "PUT" }),
    ...alarms(1, { target: "form.label" }),
    ...alarms(3, (i) => managed("managed-env-file", `/api/projects/${i}/files/app%2F.env`)),
  ]);
  expect(proposals.map(({ methods, paths, targets }) => `${methods} ${paths} ${targets}`)).toEqual([
    "POST /issues/{number}/comments,/it's(new) form.content,form.title",
    "POST,PUT /wiki form.text",
    "GET /api/projects/{number}/files/app%2F.env,/api/projects/{number}/files/app/.env managed-env-file",
  ]);
  for (const { toml, body } of proposals) {
    const { waf, rules } = parse(toml);
    expect(waf?.exceptions ?? rules).toEqual([body]);
  }

  const judge = judgeWith(proposals.map(({ toml }) => toml).join("\n"));
  const send = (url, field) => judge({ url, body: `${field}=<script>alert(1)</script>` });
  expect(await send("/issues/900/comments", "title")).toBe("allow");
  expect(await send("/it's(new)", "content")).toBe("allow");
  expect(await judge({ url: "/api/projects/77/files/app%2F.env" })).toBe("allow");
  for (const [url, field] of [
    ["/issues/900/comments", "label"],
    ["/wiki", "content"],
    ["/issues/9;a/comments", "content"],
    ["/issues/9/comments/x", "content"],
    ["https://other.example/issues/9/comments", "content"],
  ])
    expect(await send(url, field), `${url} ${field}`).toBe("attack-score");
});

test("groups that are held back and not listed are counted", () => {
  const [held] = tuned(alarms(23, (i) => ({ target: `form.${"a".repeat(i + 1)}x`, status: 500 }))).heldBack;
  expect([held.groups.length, held.moreGroups]).toEqual([20, 3]);
});
