// What Merlon says in the site's place: `respond` rules, block messages, and the owner's own pages.
import { parseList } from "structured-headers";
import { describe, expect, test } from "vitest";
import { edgeWith, reply } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";
import { rule, SQL_INJECTION, under } from "../../support/rules.ts";

const BROWSER = { accept: "text/html,*/*" };
const DEAD = "http://127.0.0.1:1";

async function answerOf(edge, path, headers = {}) {
  const response = await edge.fetch(path, { headers });
  const id = response.headers.get("merlon-request-id");
  return {
    status: response.status,
    text: await response.text(),
    id,
    headers: Object.fromEntries(response.headers),
  };
}

describe("respond", () => {
  const closed = { status_code: 503, content: "Back soon", content_type: "text/plain", retry_after: 60 };

  test.each(["enforce", "observe"])("answers in %s mode, and is no firewall event", async (mode) => {
    const logs = captureLogs();
    const edge = edgeWith({
      mode,
      rules: [rule("respond", under("/shop"), closed), rule("respond", "true", { content: "2" })],
    });
    expect(await answerOf(edge, "/shop")).toMatchObject({
      status: 503,
      text: "Back soon",
      headers: {
        "content-type": "text/plain; charset=utf-8",
        "retry-after": "60",
        "cache-control": "no-store",
      },
    });
    expect(await answerOf(edge, "/robots.txt")).toMatchObject({ status: 200, text: "2" });
    expect([await edge.status("/_merlon/health"), logs()]).toEqual([200, []]);
  });

  test.each([200, 204, 302, 304, 404, 418, 599])(
    "takes the status %i, and response header rules",
    async (status_code) => {
      const headers = { location: { operation: "set", value: "/elsewhere" } };
      const rules = [
        rule("respond", "true", { status_code }),
        rule("rewrite", "true", { headers }, { phase: "http_response_headers_transform" }),
      ];
      expect(await answerOf(edgeWith({ rules }), "/")).toMatchObject({
        status: status_code,
        headers: { location: "/elsewhere" },
      });
    },
  );

  test("comes after the firewall, and the owner's error page leaves it alone", async () => {
    captureLogs();
    const edge = edgeWith({
      pages: { error: "<p>Down", origin_errors: true },
      rules: [rule("respond", "true", closed)],
    });
    expect(await edge.status(SQL_INJECTION)).toBe(403);
    expect((await answerOf(edge, "/", BROWSER)).text).toBe("Back soon");
  });

  test.each([
    [{ status_code: 101 }, "status_code"],
    [{ status_code: 204, content: "x" }, "cannot have `content`"],
    [{ content_type: "html\r\nx: y" }, "must be a media type"],
  ])("refuses %j", (parameters, cause) =>
    expect(() => edgeWith({ rules: [rule("respond", "true", parameters)] })).toThrow(cause),
  );
});

describe("a client that is not navigating", () => {
  const limit = { ...rule("block", under("/limited")), ratelimit: { period: 60, requests_per_period: 1 } };
  const config = { contact: "help@example.com", rules: [limit, rule("managed_challenge", under("/check"))] };

  test.each([
    [SQL_INJECTION, 403],
    ["/check", 403],
    ["/limited", 429],
  ])("gets one line for %s that starts with the request id", async (path, status) => {
    captureLogs();
    const edge = edgeWith({ ...config, pages: { block: "<p>Ours" } });
    await edge.status(path);
    const answer = await answerOf(edge, path, { accept: "*/*", "user-agent": "git/2.50" });
    expect(answer).toMatchObject({ status, headers: { "content-type": "text/plain; charset=utf-8" } });
    expect(answer.text).toMatch(new RegExp(`^${answer.id} [^\\n<]{20,200} help@example.com.\\n$`));
  });

  test("is told its limit, and when to come back", async () => {
    captureLogs();
    const edge = edgeWith(config);
    await edge.status("/limited");
    const { headers } = await answerOf(edge, "/limited");
    const [[[name, state]], [[policyName, policy]]] = [headers.ratelimit, headers["ratelimit-policy"]].map(
      parseList,
    );
    expect([policyName, Object.fromEntries(policy)]).toEqual([name, { q: 1, w: 60 }]);
    expect(Object.fromEntries(state)).toEqual({ r: 0, t: Number(headers["retry-after"]) });
    expect(state.get("t")).toBeGreaterThan(30);
    expect((await answerOf(edge, SQL_INJECTION)).headers).not.toHaveProperty("ratelimit");
  });
});

describe("the owner's pages", () => {
  const page = (name) => `<h1>${name} {{status}}</h1>{{ message }}<i>{{request_id}}</i><b>{{contact}}</b>`;
  const config = {
    contact: "<x>{{request_id}}",
    pages: { block: page("Block"), challenge: page("Check"), error: page("Error") },
    rules: [rule("managed_challenge", under("/check"))],
  };
  const ending = (id) => `<i>${id}</i><b>&#60;x&#62;{{request_id}}</b>`;

  test("stand for a block and a challenge, with what is filled in kept as text", async () => {
    captureLogs();
    const edge = edgeWith(config);
    const blocked = await answerOf(edge, SQL_INJECTION, BROWSER);
    expect(blocked.text).toBe(
      `<h1>Block 403</h1><p>This site&#39;s firewall stopped your request.</p>${ending(blocked.id)}`,
    );
    const challenged = await answerOf(edge, "/check", BROWSER);
    expect(challenged.text).toMatch(/^<h1>Check 403<\/h1>.*data-puzzle=/s);
    expect(challenged.text).toContain(ending(challenged.id));
  });

  test("stand for a dead origin, with a request id that the log has", async () => {
    const logs = captureLogs();
    const edge = edgeWith({ ...config, origin: DEAD });
    const { status, text, id } = await answerOf(edge, "/", BROWSER);
    expect([status, text.startsWith("<h1>Error 502</h1>"), text.endsWith(ending(id))]).toEqual([
      502,
      true,
      true,
    ]);
    expect(logs("error-page")).toMatchObject([
      { request_id: id, status: 502, origin: { failure: "unreachable" } },
    ]);
    expect(JSON.parse((await answerOf(edge, "/", { accept: "application/json" })).text).status).toBe(502);
  });

  test.each([
    [false, "A stack trace"],
    [true, "<h1>Error 500</h1>"],
  ])("with origin_errors = %s, the origin's own 500 reads %j", async (origin_errors, start) => {
    captureLogs();
    const edge = edgeWith({ pages: { error: page("Error"), origin_errors } });
    const { status, text } = await answerOf(edge, "/", {
      ...BROWSER,
      ...reply({ status: 500, body: "A stack trace" }),
    });
    expect([status, text.slice(0, start.length)]).toEqual([500, start]);
  });

  test.each([
    [{ challenge: "<p>Wait" }, "must hold {{message}}"],
    [{ block: "block.html" }, 'write { file = "page.html" }'],
    [{ block: { file: "block.html" } }, "only the `merlon` command reads files"],
    [{ block: "<p>{{requestid}}" }, 'Did you mean "request_id"?'],
    [{ origin_errors: true }, "there is no `error` page"],
  ])("refuses %j", (pages, cause) => expect(() => edgeWith({ pages })).toThrow(cause));
});
