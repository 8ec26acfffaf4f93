import { describe, expect, test, vi } from "vitest";
import { edgeWith, fragile, ORIGIN, reply, SECOND_ORIGIN } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";
import { rule, SQL_INJECTION, under } from "../../support/rules.ts";

const PUBLIC = { headers: { "cache-control": "max-age=600", etag: '"v1"' }, body: "Hello, guest" };
const withHooks = (hooks, config = {}, options = {}) => edgeWith(config, { hooks, ...options });
const loginCheck = {
  onRequest: (request) =>
    request.headers.has("cookie") ? undefined : new Response("Sign in", { status: 401 }),
};

async function visit(edge, path, headers = {}) {
  const response = await edge.fetch(path, { headers: { ...reply(PUBLIC), ...headers } });
  const text = await response.text();
  await edge.settle();
  return { text, status: response.status, headers: response.headers };
}

describe("onRequest", () => {
  test("runs after the firewall and before the cache", async () => {
    captureLogs();
    const edge = withHooks(loginCheck);
    await visit(edge, "/page", { cookie: "a=1" });
    expect((await visit(edge, "/page", { cookie: "a=1" })).headers.get("cache-status")).toMatch(/hit/);
    expect(await visit(edge, "/page")).toMatchObject({ status: 401, text: "Sign in" });
    expect(await edge.status(SQL_INJECTION)).toBe(403);
    expect(await edge.status("/_merlon/health")).toBe(200);
  });

  test.each(["observe", "bypass"])("is not skipped in %s mode", async (mode) => {
    expect(await withHooks(loginCheck, {}, { variables: { MERLON_MODE: mode } }).status("/")).toBe(401);
  });

  test("is not skipped when the engine fails open", async () => {
    captureLogs();
    const edge = fragile(() => withHooks(loginCheck, { on_error: "allow" }));
    edge.corrupt();
    expect(await edge.status("/")).toBe(401);
  });

  test("sees the URL that the origin would get, the client and the score", async () => {
    const onRequest = ({ url }, { client, score, paths, cache, env }) =>
      Response.json({ url, client, isClean: score.score > 50, paths, cache, secret: env.SECRET });
    const rules = [rule("rewrite", under("/a"), { uri: { query: { value: "b=1" } } })];
    const edge = withHooks({ onRequest }, { rules }, { variables: { SECRET: "s" } });
    expect(await edge.seenByOrigin("//%61dmin;x", { cf: { country: "NL", asn: 64500 } })).toEqual({
      url: `https://${edge.host}/admin;x?b=1`,
      client: { ip: "203.0.113.9", country: "NL", asn: 64500 },
      isClean: true,
      paths: ["/admin;x", "/admin"],
      secret: "s",
    });
  });

  test.each([
    [10, {}],
    [300_000, {}],
    [300_000, { waf: { action: "off", managed: false } }],
  ])("may read a body of %i bytes, which still reaches the origin (%j)", async (length, config) => {
    const body = "word ".repeat(length / 5);
    let read;
    const onRequest = async (request) => {
      read = await request.text();
    };
    const seen = await withHooks({ onRequest }, config).seenByOrigin("/", { method: "POST", body });
    expect([read === body, seen.body === body]).toEqual([true, true]);
    const unread = await withHooks({ onRequest() {} }, config).seenByOrigin("/", { method: "POST", body });
    expect(unread.body === body).toBe(true);
  });

  test("may not hold more than 8 MB of a body", async () => {
    const logs = captureLogs();
    const edge = withHooks({ onRequest: async (request) => void (await request.bytes()) });
    expect(await edge.status("/", { method: "POST", body: new Uint8Array(9 * 2 ** 20) })).toBe(500);
    expect(logs("hook-failed")).toMatchObject([{ cause: expect.stringContaining("at most 8 MB") }]);
  });

  test("its answers count toward a rate limit, and get the response header rules", async () => {
    captureLogs();
    const ratelimit = {
      period: 60,
      requests_per_period: 1,
      counting_expression: "http.response.code eq 302",
    };
    const headers = { "x-frame-options": { operation: "set", value: "DENY" } };
    const rules = [
      { ...rule("block", "true"), ratelimit },
      rule("rewrite", "true", { headers }, { phase: "http_response_headers_transform" }),
    ];
    const edge = withHooks({ onRequest: () => Response.redirect("https://login.example/") }, { rules });
    expect((await visit(edge, "/")).headers.get("x-frame-options")).toBe("DENY");
    expect([(await visit(edge, "/")).status, (await visit(edge, "/")).status]).toEqual([302, 429]);
  });

  test("bypassCache() neither takes a stored copy nor leaves one", async () => {
    const onRequest = (request, context) =>
      request.headers.has("x-user") ? context.bypassCache() : undefined;
    const edge = withHooks({ onRequest });
    const personal = { "x-user": "ada", ...reply({ ...PUBLIC, body: "Hello, Ada" }) };
    const texts = [];
    for (const headers of [personal, {}, personal, {}]) texts.push((await visit(edge, "/", headers)).text);
    expect(texts).toEqual(["Hello, Ada", "Hello, guest", "Hello, Ada", "Hello, guest"]);
  });
});

describe("onOriginRequest", () => {
  const signing = (request) => {
    const signed = new Request(request.url.replace("/old", "/new"), request);
    signed.headers.set("x-signed", new URL(request.url).origin);
    return signed;
  };

  test.each([10, 300_000])("chooses what is sent, with a body of %i bytes", async (length) => {
    const body = "word ".repeat(length / 5);
    const init = { method: "POST", body, headers: { "content-length": String(length) } };
    const seen = await withHooks({ onOriginRequest: signing }).seenByOrigin("/old?a=1", init);
    expect(seen).toMatchObject({
      url: "/new?a=1",
      headers: { "x-signed": ORIGIN, "content-length": `${length}` },
    });
    expect(seen.body === body).toBe(true);
  });

  test("runs for each try, and not for a hit", async () => {
    const onOriginRequest = vi.fn();
    const origins = { app: { urls: [ORIGIN, SECOND_ORIGIN] } };
    const edge = withHooks({ onOriginRequest }, { origin: "app", origins });
    await edge.status("/down", { headers: reply({ status: 503 }) });
    expect(onOriginRequest.mock.calls.map(([{ url }]) => url)).toEqual([
      `${ORIGIN}/down`,
      `${SECOND_ORIGIN}/down`,
    ]);
    for (let round = 0; round < 2; round++) await visit(edge, "/page");
    expect(onOriginRequest).toHaveBeenCalledTimes(3);
  });

  test("is not skipped by the upper tier", async () => {
    const logs = captureLogs();
    const edge = withHooks({ onOriginRequest: signing }, { cache: { tiered: "regional" } });
    expect((await edge.seenByOrigin("/old.css")).url).toBe("/new.css");
    expect(logs("config-warning")).toMatchObject([{ cause: expect.stringContaining("upper tier is off") }]);
  });
});

describe("onResponse", () => {
  test("runs on misses and hits with the cache's outcome, and not on Merlon's own answers", async () => {
    captureLogs();
    const onResponse = (response, { cache, request }) =>
      response.headers.append("x-seen", `${cache.outcome} ${new URL(request.url).pathname}`);
    const edge = withHooks({ onResponse });
    const seen = [];
    for (const path of ["/a", "/a", "/a", SQL_INJECTION, "/_merlon/health"])
      seen.push((await visit(edge, path)).headers.get("x-seen"));
    expect(seen).toEqual(["miss /a", "hit /a", "hit /a", null, null]);
  });

  test("what it returns is never stored, and loses the validators of the old bytes", async () => {
    const edge = withHooks({
      onRequest(request, { state }) {
        state.user = request.headers.get("x-user");
      },
      async onResponse(response, { state }) {
        if (state.user) return new Response((await response.text()).replace("guest", state.user), response);
      },
    });
    const answers = [];
    for (const headers of [{ "x-user": "Ada" }, {}, { "x-user": "Bo" }])
      answers.push(await visit(edge, "/", headers));
    expect(answers.map(({ text, headers }) => [text, headers.get("etag")])).toEqual([
      ["Hello, Ada", null],
      ["Hello, guest", '"v1"'],
      ["Hello, Bo", null],
    ]);
    expect(answers[2].headers.get("cache-status")).toMatch(/hit/);
  });
});

describe("a hook that fails gives 500 and a log line, each time", () => {
  const failures = {
    throws: () => {
      throw new Error("no database");
    },
    rejects: () => Promise.reject(new Error("no database")),
    "returns the wrong kind": () => "yes",
  };
  const cases = ["onRequest", "onOriginRequest", "onResponse"].flatMap((hook) =>
    Object.keys(failures).map((how) => [hook, how]),
  );
  test.each(cases)("%s %s", async (hook, how) => {
    const logs = captureLogs();
    const edge = withHooks({ [hook]: failures[how] }, { mode: "observe", on_error: "allow" });
    for (let round = 0; round < 2; round++) {
      const { status, text } = await visit(edge, "/");
      expect([status, /database|guest/.test(text)]).toEqual([500, false]);
    }
    const line = { hook, cause: expect.stringMatching(/no database|must return a Re\w+ or nothing/) };
    expect(logs("hook-failed")).toMatchObject([line, line]);
    expect(logs("origin-down")).toEqual([]);
  });

  test("onResponse reads the body and returns nothing", async () => {
    const logs = captureLogs();
    expect(
      await withHooks({ onResponse: async (response) => void (await response.text()) }).status("/"),
    ).toBe(500);
    expect(logs("hook-failed")).toMatchObject([{ cause: expect.stringContaining("clone()") }]);
  });
});

test.each([
  [{ hooks: "hooks.ts" }, undefined, "the config names hooks.ts, but `createEdge` was given no hooks"],
  [{}, { onrequest() {} }, 'Did you mean "onRequest"?'],
  [{}, { onRequest: true }, "onRequest must be a function"],
  [{}, () => {}, "hooks must be an object"],
])("hooks that would not run are refused at start-up: %j", (config, hooks, cause) =>
  expect(() => withHooks(hooks, config)).toThrow(cause),
);
