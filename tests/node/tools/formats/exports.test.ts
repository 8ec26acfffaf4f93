import { join } from "node:path";
import { parse } from "smol-toml";
import { describe, expect, it } from "vitest";
import { loadConfig } from "../../../../cli/config/load.ts";
import { convert } from "../../../../cli/import/convert.ts";
import { rulesetsIn } from "../../../../cli/import/export.ts";
import { offlineRequest } from "../../../../worker/trace/request.ts";
import { createRunner } from "../../../../worker/trace/runner.ts";
import { folderWith } from "../../../support/cli.ts";
import { SQL_INJECTION } from "../../../support/rules.ts";
import { CUSTOM, envelope, exported, ruleset } from "../rulesets.ts";
import { merlonIn } from "../support.ts";

async function imported(documents, { zone, runtime = "cloudflare" } = {}) {
  const text = documents.map((document) => JSON.stringify(document)).join("\n");
  const { toml, imported } = convert(await rulesetsIn("export", text, zone), {
    runtime,
    botManagement: false,
    lists: new Map(),
  });
  const run = createRunner(loadConfig(join(folderWith({ "merlon.toml": toml }), "merlon.toml"), runtime));
  return {
    rules: parse(toml).rules,
    account: Object.fromEntries(
      imported.map(({ id, fate, notes }) => [id, `${fate}: ${notes.join(" ")}`.trim()]),
    ),
    decide: async (url, rest, status) =>
      (await run({ ...offlineRequest({ url, ...rest }), response: status && { status } })).decision,
  };
}

describe("Terraform", () => {
  const state = (...resources) => ({
    version: 4,
    resources: resources.map(([type, attributes]) => ({
      mode: "managed",
      type: `cloudflare_${type}`,
      instances: [{ attributes }],
    })),
  });
  const shown = (key, ...resources) => ({
    format_version: "1.0",
    [key]: {
      root_module: {
        child_modules: [
          { resources: resources.map(([type, values]) => ({ type: `cloudflare_${type}`, values })) },
        ],
      },
    },
  });
  const unset = { phases: null, headers: [], uri: [], host_header: "", status_code: 0, cache: false };
  const blocks = (ref, action, expression, parameters) => ({
    ref,
    action,
    expression,
    description: "",
    enabled: true,
    exposed_credential_check: [],
    logging: [],
    ratelimit: [],
    action_parameters: parameters ? [{ ...unset, ...parameters }] : [],
  });
  const RESOURCES = [
    [
      "ruleset",
      {
        zone_id: "z",
        phase: CUSTOM,
        kind: "zone",
        rules: [
          blocks("office", "skip", "ip.src in $office", { ruleset: "current" }),
          blocks("all", "block", "true"),
        ],
      },
    ],
    [
      "ruleset",
      {
        phase: "http_request_transform",
        rules: [
          blocks("bare", "rewrite", "true", { uri: [{ path: [], query: [{ value: "", expression: "" }] }] }),
        ],
      },
    ],
    [
      "ruleset",
      {
        phase: "http_request_late_transform",
        rules: [
          blocks("mark", "rewrite", "true", {
            headers: [{ name: "x-a", operation: "remove", value: "", expression: "" }],
          }),
        ],
      },
    ],
    [
      "list",
      {
        id: "l",
        name: "office",
        kind: "ip",
        item: [{ comment: "", value: [{ ip: "192.0.2.1", asn: 0, hostname: [] }] }],
      },
    ],
    ["list_item", { list_id: "l", ip: "192.0.2.2" }],
    ["record", { zone_id: "another" }],
  ];

  it.each([
    ["a state", state(...RESOURCES)],
    ["a shown state", shown("values", ...RESOURCES)],
    ["a shown plan", shown("planned_values", ...RESOURCES)],
  ])("gives its rules and lists from %s", async (_, document) => {
    const { account, rules, decide } = await imported([document]);
    expect(account).toEqual({ office: "kept:", all: "kept:", bare: "kept:", mark: "kept:" });
    expect(rules.slice(2).map((rule) => rule.action_parameters)).toEqual([
      { uri: { query: { value: "" } } },
      { headers: { "x-a": { operation: "remove" } } },
    ]);
    const outcomes = ["192.0.2.1", "192.0.2.2", "192.0.2.3"].map(
      async (ip) => (await decide("/", { ip })).outcome,
    );
    expect(await Promise.all(outcomes)).toEqual(["allow", "allow", "block"]);
  });

  it("gives the older products too", async () => {
    const { account } = await imported([
      state(
        ["filter", { id: "f", expression: "ssl", paused: false }],
        ["firewall_rule", { id: "wall", filter_id: "f", action: "block", priority: 0, products: null }],
        ["access_rule", { id: "door", mode: "block", configuration: [{ target: "asn", value: "AS64496" }] }],
        [
          "rate_limit",
          {
            id: "limit",
            threshold: 5,
            period: 60,
            action: [{ mode: "ban", timeout: 60, response: [] }],
            match: [{ request: [{ url_pattern: "*/login" }], response: [{ statuses: [401] }] }],
          },
        ],
        [
          "page_rule",
          {
            id: "page",
            target: "a.example/*",
            actions: [
              {
                always_use_https: false,
                edge_cache_ttl: 0,
                ssl: "",
                forwarding_url: [{ url: "https://b.example/", status_code: 302 }],
              },
            ],
          },
        ],
      ),
    ]);
    expect(account).toEqual({ door: "kept:", wall: "kept:", limit: "kept:", page: "kept:" });
  });

  it("does not mix two zones", async () => {
    const both = state(
      ...["a", "b"].map((id) => [
        "ruleset",
        { zone_id: id, phase: CUSTOM, rules: [blocks(id, "block", "true")] },
      ]),
    );
    await expect(imported([both])).rejects.toThrow("zones a, b. Choose one with --zone");
    expect((await imported([both], { zone: "b" })).account).toEqual({ b: "kept:" });
  });

  it("says what to run for HCL", () =>
    expect(rulesetsIn("main.tf", 'resource "cloudflare_ruleset" "a" {\n}')).rejects.toThrow(
      "terraform show -json",
    ));
});

describe("older products", () => {
  it("runs Firewall Rules by priority, after IP Access rules", async () => {
    const rule = (id, action, priority, expression, paused = false) => ({
      id,
      action,
      priority,
      filter: { expression, paused },
    });
    const access = (id, mode, target, value) => ({ id, mode, configuration: { target, value } });
    const { decide, account } = await imported([
      envelope([
        rule("rest", "block", undefined, "true"),
        rule("tie", "block", 5, "ssl"),
        rule("off", "block", 1, "true", true),
      ]),
      envelope([rule("open", "allow", 5, 'http.request.uri.path eq "/open"')]),
      envelope([
        access("net", "block", "ip_range", "192.0.2.0/24"),
        access("us", "whitelist", "ip", "192.0.2.1"),
        access("bad", "block", "ip", "1} or {"),
      ]),
    ]);
    const stoppedBy = async (url, ip) => (await decide(url, { ip })).rule;
    expect([await stoppedBy("/open"), await stoppedBy("/"), await stoppedBy("http://a.example/")]).toEqual([
      undefined,
      "tie",
      "rest",
    ]);
    expect([await stoppedBy("/open", "192.0.2.9"), await stoppedBy(SQL_INJECTION, "192.0.2.1")]).toEqual([
      "net",
      undefined,
    ]);
    expect(account.bad).toMatch(/^left-out/);
  });

  it("counts what an old rate limit counted", async () => {
    const match = {
      request: { methods: ["POST"], schemes: ["_ALL_"], url: "*.shop.example/login*" },
      response: { status: [401] },
    };
    const bypass = [{ name: "url", value: "www.shop.example/login/sso" }];
    const { decide } = await imported([
      envelope([{ id: "l", match, bypass, threshold: 2, period: 60, action: { mode: "ban", timeout: 600 } }]),
    ]);
    const post = async (path, status) =>
      (await decide(`www.shop.example${path}`, { method: "POST" }, status)).outcome;
    for (const status of [200, 200, 200, 200, 401, 401]) expect(await post("/login?a", status)).toBe("allow");
    await post("/login", 401);
    expect([await post("/login", 200), await post("/login/sso", 401)]).toEqual(["rate-limit", "allow"]);
  });

  it("applies only the highest Page Rule that matches", async () => {
    const page = (id, priority, value, actions) => ({
      id,
      priority,
      status: "active",
      targets: [{ constraint: { value } }],
      actions: Object.entries(actions).map(([id, value]) => ({ id, value })),
    });
    const { decide, account, rules } = await imported([
      envelope([
        page("move", 1, "*.shop.example/*", {
          forwarding_url: { url: "https://shop.example/$1/$2", status_code: 302 },
        }),
        page("stay", 2, "www.shop.example/app/*", {
          cache_level: "cache_everything",
          bypass_cache_on_cookie: "wp-.*|id",
          rocket_loader: "off",
        }),
        page("https", 3, "http://*shop.example/*", { always_use_https: undefined }),
        page("static", 4, "shop.example/*", { edge_cache_ttl: 60 }),
        page("keyed", 5, "b.example/*", { cache_level: "cache_everything", cache_key_fields: {} }),
      ]),
    ]);
    const locations = [
      "www.shop.example/a?b=1",
      "www.shop.example/app/1",
      "http://www.shop.example/a?b",
      "x.example/www.shop.example/",
    ];
    expect(await Promise.all(locations.map(async (url) => (await decide(url)).location))).toEqual([
      "https://shop.example/www/a?b=1",
      undefined,
      "https://www.shop.example/a?b",
      undefined,
    ]);
    expect(account).toMatchObject({
      move: "kept:",
      stay: "changed: Merlon has no setting rocket_loader.",
      "stay-2": "kept:",
      keyed: expect.stringMatching(/^disabled/),
    });
    const expressionOf = (wanted) => rules.find(({ id }) => id === wanted).expression;
    expect(expressionOf("static")).toContain("path.extension in");
    expect(expressionOf("stay-2")).toContain("(?:wp-[^=;]*|id)=");
  });
});

describe("a rule that would mean something else", () => {
  const one = (phase, ...rule) => imported([ruleset(phase, [exported("it", ...rule)])]);

  it.each([
    'any(http.request.headers.names[*] eq "X-Key")',
    'any(http.request.headers.names[*] in {"X-A" "X-Key"})',
    'has_value(http.request.headers.names, "X-Key")',
    'any(http.request.headers.names[*] matches "^X-K")',
  ])("still matches for %s", async (expression) => {
    const { account, decide } = await one(CUSTOM, "block", `${expression} and http.user_agent eq "A"`);
    expect(account.it).toMatch(/^changed: .*lower case/);
    expect((await decide("/", { headers: { "X-Key": "1", "User-Agent": "A" } })).rule).toBe("it");
  });

  it.each([
    [CUSTOM, ["block", 'any(lower(http.request.headers.names[*])[*] eq "x-key")'], /^kept/],
    [CUSTOM, ["block", 'http.request.headers["X-Key"][0] eq "1"'], /^changed: .*Write "x-key"/],
    [
      CUSTOM,
      ["block", 'http.request.headers["accept-encoding"][0] eq "identity"'],
      /^changed: .*Accept-Encoding/,
    ],
    ...[
      'cf.fraud.email_risk eq "high"',
      "cf.fraud_detection.disposable_email",
      'cf.sequence.msec_since_op["a"] gt 9',
    ].map((test) => [CUSTOM, ["block", `${test} or ssl`], /^changed: .*gives to no Worker/]),
    [CUSTOM, ["block", 'raw.http.request.headers["a"][0] eq "1"'], /^kept/],
    ["http_request_origin", ["route", "true", { host_header: "a.example" }], /^changed: .*own zone/],
    ["http_request_origin", ["route", "true", { origin: { host: "a.example" } }], /^changed: .*own zone/],
    [
      "http_request_origin",
      ["route", "true", { host_header: "a.example", origin: { host: "a.example" } }],
      /^kept/,
    ],
    [
      "http_config_settings",
      ["set_config", "true", { ssl: "strict" }],
      /^left-out: Merlon has no setting ssl/,
    ],
  ])("in %s, %j", async (phase, rule, said) => expect((await one(phase, ...rule)).account.it).toMatch(said));

  it("leaves the origin its query where the cache key ignores it", async () => {
    const cache_key = { custom_key: { query_string: { exclude: { all: true } } } };
    const { rules } = await one("http_request_cache_settings", "set_cache_settings", "true", { cache_key });
    expect(rules[0].action_parameters.cache_key).toEqual({ ...cache_key, forward_query: true });
  });

  it("connects to the other server under the visitor's Host", async () => {
    const { rules } = await one("http_request_origin", "route", "true", { origin: { host: "a.example" } });
    expect(rules[0].action_parameters).toEqual({ origin: { host: "a.example" }, resolve_override: true });
  });

  it("joins numbers as the older concat did", async () => {
    const target_url = { expression: 'concat("/v", 2, "/", cf.edge.server_port)' };
    const { account, decide } = await one("http_request_dynamic_redirect", "redirect", "true", {
      from_value: { target_url },
    });
    expect([account.it, (await decide("/")).location]).toEqual(["kept:", "/v2/443"]);
  });
});

describe("merlon import", () => {
  const closed = ruleset(CUSTOM, [exported("it", "block", "http.host in $closed")]);

  it("takes a list's items as an export, by their file's name", async () => {
    const files = {
      "r.json": closed,
      "closed.json": envelope([{ id: "1", hostname: { url_hostname: "a.example" } }]),
    };
    const { status, stdout } = await merlonIn(files, ["import", "r.json", "closed.json", "--strict"]);
    expect([status, parse(stdout).lists]).toEqual([0, { closed: { file: "closed.json" } }]);
  });

  it("fails for a file from which nothing was kept, and still prints the rest", async () => {
    const files = {
      "a.json": ruleset(CUSTOM, [exported("a", "block", "ssl")]),
      "b.json": closed,
      "c.json": ruleset("http_ratelimit", []),
    };
    const { status, stdout, stderr } = await merlonIn(files, ["import", ...Object.keys(files)]);
    expect([status, parse(stdout).rules.length]).toEqual([1, 2]);
    expect(stderr.match(/Nothing was kept.*/g)).toEqual(["Nothing was kept from b.json."]);
  });
});
