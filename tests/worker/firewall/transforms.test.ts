import { describe, expect, test } from "vitest";
import { edgeWith, reply } from "../../support/edge.ts";
import { rule, under } from "../../support/rules.ts";

const redirectTo = (target_url, rest) => ({ from_value: { target_url, ...rest } });
async function redirectOf(edge, path) {
  const response = await edge.fetch(path);
  await response.arrayBuffer();
  return [response.status, response.headers.get("location")];
}

describe("redirect", () => {
  test("is 301 by default, drops the query, and comes before the firewall", async () => {
    const edge = edgeWith({
      rules: [
        rule("block", "true"),
        rule("redirect", under("/old"), redirectTo({ value: "https://example.com/new" })),
      ],
    });
    expect(await redirectOf(edge, "/old?a=1")).toEqual([301, "https://example.com/new"]);
  });

  test("can keep the client's query as it was sent", async () => {
    const parameters = redirectTo(
      { value: "/new?own=1#top" },
      { status_code: 307, preserve_query_string: true },
    );
    const edge = edgeWith({ rules: [rule("redirect", "true", parameters)] });
    expect(await redirectOf(edge, "/old?sig=%2f%7e$&")).toEqual([307, "/new?sig=%2f%7e$&#top"]);
    expect(await redirectOf(edge, "/old")).toEqual([307, "/new?own=1#top"]);
  });

  test("can be computed", async () => {
    // biome-ignore lint/suspicious/noTemplateCurlyInString: a capture in the Rules language
    const expression = 'wildcard_replace(http.request.uri.path, "/blog/*", "https://blog.example/${1}")';
    const edge = edgeWith({ rules: [rule("redirect", under("/blog/"), redirectTo({ expression }))] });
    expect(await redirectOf(edge, "/blog/2026/hello")).toEqual([301, "https://blog.example/2026/hello"]);
  });

  test("keeps a visitor's line breaks out of the header, and passes over a missing target", async () => {
    const edge = edgeWith({
      waf: { action: "off" },
      rules: [
        rule("redirect", "true", redirectTo({ expression: 'url_decode(http.request.uri.args["to"][0])' })),
      ],
    });
    expect(await redirectOf(edge, "/?to=/a%0d%0aSet-Cookie:%20x")).toEqual([301, "/a%0D%0ASet-Cookie:%20x"]);
    expect(await redirectOf(edge, "/")).toEqual([200, null]);
  });
});

describe("bulk redirects", () => {
  const moved = [
    { source_url: "shop.example/old", target_url: "https://new.example/exact", status_code: 302 },
    { source_url: "http://shop.example/old", target_url: "https://new.example/plain" },
    {
      source_url: "shop.example/docs/",
      target_url: "https://new.example/manual/",
      subpath_matching: true,
      preserve_query_string: true,
    },
    {
      source_url: "shop.example/docs/v1",
      target_url: "/archive",
      subpath_matching: true,
      preserve_path_suffix: false,
    },
    { source_url: "other.example", target_url: "/", include_subdomains: true, subpath_matching: true },
    { source_url: "shop.example/café", target_url: "/coffee" },
  ];
  const bulk = rule("redirect", "http.request.full_uri in $moved", {
    from_list: { name: "moved", key: "http.request.full_uri" },
  });

  test.each([
    ["https://shop.example/old?a=1", 302, "https://new.example/exact"],
    ["http://shop.example/old", 301, "https://new.example/plain"],
    ["https://shop.example/old/more", 200, null],
    ["https://www.shop.example/old", 200, null],
    ["https://shop.example/docs/a/b?c=1", 301, "https://new.example/manual/a/b?c=1"],
    ["https://shop.example/docs/v1/a", 301, "/archive"],
    ["https://shop.example/docs/v10", 301, "https://new.example/manual/v10"],
    ["https://a.b.other.example/x", 301, "/x"],
    ["https://another.example/x", 200, null],
    ["https://shop.example/caf%c3%a9", 301, "/coffee"],
  ])("%s gives %i %s", async (url, ...expected) => {
    expect(await redirectOf(edgeWith({ lists: { moved }, rules: [bulk] }), url)).toEqual(expected);
  });

  test("come after the firewall", async () => {
    const edge = edgeWith({ lists: { moved }, rules: [bulk, rule("block", "true")] });
    expect(await edge.status("https://shop.example/old")).toBe(403);
  });
});

describe("rewriting the URL", () => {
  const toPath = (expression, value) => rule("rewrite", expression, { uri: { path: { value } } });

  test("changes what the origin gets, and leaves the other part alone", async () => {
    const query = rule("rewrite", under("/q"), {
      uri: { query: { expression: 'concat("from=", http.request.uri.path, " #")' } },
    });
    const edge = edgeWith({ rules: [toPath(under("/p"), "/elsewhere"), query] });
    expect((await edge.seenByOrigin("/p?sig=%2f")).url).toBe("/elsewhere?sig=%2f");
    expect((await edge.seenByOrigin("/q?gone=1")).url).toBe("/q?from=/q%20%23");
  });

  test("is not seen within its phase, where the last match wins", async () => {
    const edge = edgeWith({
      rules: [toPath(under("/a"), "/b"), toPath(under("/a"), "/c"), toPath(under("/c"), "/d")],
    });
    expect((await edge.seenByOrigin("/a")).url).toBe("/c");
  });

  test("is seen by the firewall, but not in raw fields", async () => {
    const block = rule("block", 'http.request.uri.path eq "/b" and raw.http.request.uri.path eq "/a"');
    const edge = edgeWith({ rules: [block, toPath(under("/a"), "/b")] });
    expect([await edge.status("/a"), await edge.status("/b")]).toEqual([403, 200]);
  });

  test("is normalised before the firewall sees it", async () => {
    const computed = rule("rewrite", "true", {
      uri: { path: { expression: 'concat("/public/", url_decode(http.request.uri.query))' } },
    });
    const edge = edgeWith({ waf: { action: "off" }, rules: [computed, rule("block", under("/admin"))] });
    expect(await edge.status("/?..%2Fadmin")).toBe(403);
  });

  test("leaves Merlon's own endpoints where they are", async () => {
    const response = await edgeWith({ rules: [toPath("true", "/app")] }).fetch("/_merlon/nothing");
    expect([response.status, response.headers.has("x-origin")]).toEqual([404, false]);
  });
});

describe("rewriting headers", () => {
  const edits = (phase, headers, expression = "true") => rule("rewrite", expression, { headers }, { phase });
  const ofRequest = (headers) => edits("http_request_late_transform", headers);

  test("sets, adds and removes the request's", async () => {
    const headers = {
      "X-Set": { operation: "set", value: "ours" },
      "X-Add": { operation: "add", value: "ours" },
      "X-Gone": { operation: "remove" },
      "X-Client": { operation: "set", expression: "to_string(ip.src)" },
    };
    const seen = await edgeWith({ rules: [ofRequest(headers)] }).seenByOrigin("/", {
      headers: { "x-set": "a", "x-add": "a", "x-gone": "a" },
    });
    expect(seen.headers).toMatchObject({ "x-set": "ours", "x-add": "a, ours", "x-client": "203.0.113.9" });
    expect(seen.headers).not.toHaveProperty("x-gone");
  });

  test("does not let the client's value stand in for a missing one, nor break the header", async () => {
    const edge = edgeWith({
      rules: [
        ofRequest({
          "x-name": { operation: "set", expression: 'url_decode(http.request.uri.args["name"][0])' },
        }),
      ],
    });
    expect((await edge.seenByOrigin("/", { headers: { "x-name": "forged" } })).headers).not.toHaveProperty(
      "x-name",
    );
    expect((await edge.seenByOrigin("/?name=Zo%C3%AB%0AB")).headers["x-name"]).toBe("Zo%C3%AB%0AB");
  });

  test("edits the response's by its status, on hits as on misses, without touching the stored copy", async () => {
    const headers = { "x-added": { operation: "add", value: "once" }, "x-origin": { operation: "remove" } };
    const edge = edgeWith({
      rules: [edits("http_response_headers_transform", headers, "http.response.code eq 200")],
    });
    const cacheable = { headers: reply({ headers: { "cache-control": "max-age=60" }, body: "page" }) };
    for (const status of [/fwd=/, /hit/, /hit/]) {
      const response = await edge.fetch("/page", cacheable);
      await Promise.all([response.text(), edge.settle()]);
      expect(response.headers.get("cache-status")).toMatch(status);
      expect([response.headers.get("x-added"), response.headers.get("x-origin")]).toEqual(["once", null]);
    }
    expect((await edge.fetch("/gone", { headers: reply({ status: 404 }) })).headers.get("x-origin")).toBe(
      "first",
    );
  });
});
