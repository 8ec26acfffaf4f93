import { describe, expect, test } from "vitest";
import { describeFields } from "../../../worker/engine/rules.ts";
import { compile, evaluate, factsWith, wasm } from "./support.ts";

const FULL = {
  method: "POST",
  authority: "shop.example:8443",
  port: 8443,
  path: "/a.b/Logo.PNG",
  query: "b=1&a=%20&&b&c=x=y",
  rawPath: "//a.b/Logo.PNG",
  rawQuery: "r=1",
  headers: {
    "accept-language": "fr;q=0.5, *;q=0.1, sv, de;q=0.85, en;q=0.5",
    "cf-ray": "ray",
    "content-type": "Application/X-WWW-Form-Urlencoded; charset=utf-8",
    cookie: "s%49d=a%20b; t = 1;sId=2",
    "user-agent": "agent/1",
  },
  clientIp: "2001:db8::1",
  now: 1_750_000_000_042,
  body: { prefix: new TextEncoder().encode("u=1&v=2"), size: 9000, truncated: true, inspected: false },
  score: { score: 15, sqli: 16, xss: 17, rce: 18, traversal: 19 },
  response: { status: 404, headers: new Headers({ "content-type": "Text/HTML; charset=utf-8" }) },
  cf: {
    httpProtocol: "HTTP/2",
    asn: 4_200_000_000,
    country: "SE",
    continent: "EU",
    city: "Malmö",
    region: "Skåne",
    regionCode: "M",
    postalCode: "211",
    metroCode: "7",
    latitude: "55.6",
    longitude: "13.0",
    timezone: "Europe/Stockholm",
    isEUCountry: "1",
    tlsVersion: "TLSv1.3",
    tlsCipher: "AEAD",
    tlsClientAuth: { certPresented: "1", certVerified: "FAILED", certRevoked: "0" },
    verifiedBotCategory: "Search",
    botManagement: {
      verifiedBot: true,
      score: 3,
      staticResource: false,
      corporateProxy: true,
      ja3Hash: "three",
      ja4: "four",
      detectionIds: [7, 120],
    },
  },
};

/** Each field for the request above, and for a bare one. `~` stands for `http.request`. */
const VALUES = [
  ["http.host", "shop.example", "shop.example"],
  ["~.method", "POST", "GET"],
  ["~.version", "HTTP/2"],
  ["~.full_uri", "https://shop.example:8443/a.b/Logo.PNG?b=1&a=%20&&b&c=x=y", "https://shop.example/"],
  ["~.uri", "/a.b/Logo.PNG?b=1&a=%20&&b&c=x=y", "/"],
  ["~.uri.path", "/a.b/Logo.PNG", "/"],
  ["~.uri.path.extension", "png", ""],
  ["~.uri.query", "b=1&a=%20&&b&c=x=y", ""],
  ["~.uri.args", '["a",["%20"],"b",["1",""],"c",["x=y"]]', "[]"],
  ["~.uri.args.names", '["b","a","b","c"]', "[]"],
  ["~.uri.args.values", '["1","%20","","x=y"]', "[]"],
  ["raw.~.full_uri", "https://shop.example:8443//a.b/Logo.PNG?r=1", "https://shop.example/"],
  ["raw.~.uri", "//a.b/Logo.PNG?r=1", "/"],
  ["raw.~.uri.path", "//a.b/Logo.PNG", "/"],
  ["raw.~.uri.path.extension", "PNG", ""],
  ["raw.~.uri.query", "r=1", ""],
  ["raw.~.uri.args", '["r",["1"]]', "[]"],
  ["raw.~.uri.args.names", '["r"]', "[]"],
  ["raw.~.uri.args.values", '["1"]', "[]"],
  ["http.user_agent", "agent/1", ""],
  ["http.referer", "", ""],
  ["http.cookie", "s%49d=a%20b; t = 1;sId=2", ""],
  ["http.x_forwarded_for", "", ""],
  ['~.headers["cf-ray"]', '["ray"]'],
  ['~.headers["CF-Ray"]'],
  ['~.headers["no good"]'],
  ['has_key(~.headers, "cookie")', true, false],
  ["~.headers[*][0]", expect.stringContaining('"ray"'), "[]"],
  ["~.headers.names", '["accept-language","cf-ray","content-type","cookie","user-agent"]', "[]"],
  ["~.headers.values[4]", "agent/1"],
  ["~.headers.truncated", false, false],
  ["~.cookies", '["sId",["a%20b","2"],"t",["1"]]', "[]"],
  ["~.accepted_languages", '["sv","de","fr","en"]', "[]"],
  ["~.timestamp.sec", 1_750_000_000, 0],
  ["~.timestamp.msec", 42, 0],
  ["~.body.raw", "u=1&v=2", ""],
  ["~.body.size", 9000, 0],
  ["~.body.truncated", true, false],
  ["~.body.inspected", false, true],
  ["~.body.mime", "text/plain", ""],
  ["~.body.form", '["u",["1"],"v",["2"]]'],
  ["~.body.form.names", '["u","v"]'],
  ["~.body.form.values", '["1","2"]'],
  ["~.body.multipart"],
  ["ssl", true, true],
  ["ip.src", "2001:db8::1", "192.0.2.1"],
  ["ip.src.asnum", 4_200_000_000],
  ["ip.src.country", "SE"],
  ["ip.geoip.continent", "EU"],
  ["ip.src.city", "Malmö"],
  ["ip.src.region", "Skåne"],
  ["ip.src.region_code", "M"],
  ["ip.src.postal_code", "211"],
  ["ip.src.metro_code", "7"],
  ["ip.src.lat", "55.6"],
  ["ip.src.lon", "13.0"],
  ["ip.src.timezone.name", "Europe/Stockholm"],
  ["ip.geoip.subdivision_1_iso_code", "SE-M"],
  ["ip.geoip.is_in_european_union", true],
  ["cf.tls_version", "TLSv1.3"],
  ["cf.tls_cipher", "AEAD"],
  ["cf.tls_client_auth.cert_presented", true],
  ["cf.tls_client_auth.cert_verified", false],
  ["cf.tls_client_auth.cert_revoked", false],
  ["cf.client.bot", true],
  ["cf.bot_management.verified_bot", true],
  ["cf.bot_management.score", 3],
  ["cf.bot_management.static_resource", false],
  ["cf.bot_management.corporate_proxy", true],
  ["cf.bot_management.ja3_hash", "three"],
  ["cf.bot_management.ja4", "four"],
  ["cf.bot_management.detection_ids", "[7,120]"],
  ["cf.verified_bot_category", "Search"],
  ["cf.threat_score", 0, 0],
  ["cf.edge.server_port", 8443, 443],
  ["cf.ray_id", "ray", ""],
  ["cf.worker.upstream_zone", "", ""],
  ["len(cf.random_seed)", 16, 16],
  ["cf.waf.score", 15],
  ["cf.waf.score.sqli", 16],
  ["cf.waf.score.xss", 17],
  ["cf.waf.score.rce", 18],
  ["cf.waf.score.traversal", 19],
  ["cf.waf.score.class", "attack"],
  ["http.response.code", 404],
  ['http.response.headers["content-type"][0]', "Text/HTML; charset=utf-8"],
  ["http.response.headers.names", '["content-type"]'],
  ["http.response.content_type.media_type", "text/html"],
].map(([expression, full, bare]) => [expression.replace("~", "http.request"), full, bare]);

test.each(VALUES)("%s", (expression, full, bare) => {
  expect([evaluate(expression, FULL), evaluate(expression)]).toEqual([full, bare]);
});

test("fields have the same values when one program reads them all", () => {
  const rules = compile({
    values: [...VALUES.map(([expression]) => expression), ...describeFields(wasm).map(({ name }) => name)],
  });
  const facts = factsWith(FULL);
  expect(VALUES.map((_, index) => rules.value(index, facts))).toEqual(VALUES.map(([, full]) => full));
});

test.each([
  ["/.env", ""],
  ["/a.b/c", ""],
  ["/a.", ""],
  ["/.a.TAR.GZ", "gz"],
])("the extension of %s", (path, extension) => {
  expect(evaluate("http.request.uri.path.extension", { path })).toBe(extension);
});

test.each([
  ['{"a": [1]}', "application/json"],
  ['{"a": [1]', "text/plain"],
  [" <!DOCTYPE HTML>", "text/html"],
  ["%PDF-1.7", "application/pdf"],
  ["a\0b", "application/octet-stream"],
])("the body %j is %s", (body, type) => {
  expect(evaluate("http.request.body.mime", { body, headers: { "content-type": "image/png" } })).toBe(type);
});

describe("a multipart body", () => {
  const body = [
    "preamble",
    "--b;1",
    'Content-Disposition: form-data; name="role"',
    "",
    "admin\r\n--b;1x",
    "--b;1 ",
    'content-disposition: form-data; filename="a; name=x.png";',
    " name=file; filename*=UTF-8''sh%65ll.php",
    "Content-Type: image/png",
    "Content-Transfer-Encoding: binary",
    "",
    "bytes",
    "--b;1--",
    "epilogue",
  ].join("\r\n");
  const headers = { "content-type": 'multipart/form-data; charset=x; Boundary="b;1"' };
  const read = (suffix, text = body) =>
    evaluate(`http.request.body.multipart${suffix}`, { body: text, headers });

  test.each([
    ["", '["file",["bytes"],"role",["admin\\r\\n--b;1x"]]'],
    [".names", '[["role"],["file"]]'],
    [".values", '["admin\\r\\n--b;1x","bytes"]'],
    [".filenames", '[[],["a; name=x.png","shell.php"]]'],
    [".content_types", '[[],["image/png"]]'],
    [".content_dispositions[0][0]", 'form-data; name="role"'],
    [".content_transfer_encodings", '[[],["binary"]]'],
  ])("gives multipart%s", (suffix, expected) => expect(read(suffix)).toBe(expected));

  test("may have bare line feeds, and may be cut short", () => {
    expect(read(".values[1]", body.replaceAll("\r", ""))).toBe("bytes");
    expect(read(".values[1]", body.slice(0, body.indexOf("tes\r")))).toBe("by");
  });
});

test.each([
  ["cf.tls_client_auth.cert_serial", { tlsClientAuth: { certSerial: "5E" } }, "5E"],
  ["cf.tls_client_hello_length", { tlsClientHelloLength: "508" }, 508],
  ["cf.bot_management.js_detection.passed", { botManagement: { jsDetection: { passed: true } } }, true],
  ['lookup_json_integer(cf.hostname.metadata, "n")', { hostMetadata: { n: 7 } }, 7],
  ["cf.edge.client_tcp", { httpProtocol: "HTTP/3" }, false],
  ["cf.waf.credential_check.password_leaked", {}, undefined],
  ['is_jwt_valid("id")', {}, undefined],
  ['http.request.headers["accept-encoding"][0]', { clientAcceptEncoding: "identity" }, "identity"],
  ['join(http.request.headers.values, "|")', { clientAcceptEncoding: "identity" }, "identity"],
  ['has_key(http.request.headers, "accept-encoding")', { clientAcceptEncoding: "" }, false],
  ['http.request.headers["accept-encoding"][0]', {}, "br, gzip"],
  ['coalesce(ip.src.city, ip.src.country, "?")', { country: "SE" }, "SE"],
  ["hash_in_range(0, 100, ip.src.city, ip.src.asnum)", {}, undefined],
])("%s with %j", (expression, cf, value) => {
  expect(evaluate(expression, { cf, headers: { "accept-encoding": "br, gzip" } })).toBe(value);
});

test("hash_in_range spreads seeds evenly over its range, and passes over a missing one", () => {
  const rules = compile({
    values: ["hash_in_range(-2, 2, ip.src)", "hash_in_range(-2, 2, ip.src.city, ip.src)"],
  });
  const counts = {};
  for (let host = 0; host < 256; host++) {
    const facts = factsWith({ clientIp: `192.0.2.${host}` });
    const bucket = rules.value(0, facts);
    expect(rules.value(1, facts)).toBe(bucket);
    counts[bucket] = (counts[bucket] ?? 0) + 1;
  }
  expect(Object.keys(counts).sort()).toEqual(["-1", "-2", "0", "1"]);
  expect(Math.min(...Object.values(counts))).toBeGreaterThan(40);
});
