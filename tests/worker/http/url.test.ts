import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { lenientPaths, normalisePath, normaliseQuery, parseAuthority } from "../../../worker/http/url.ts";

const PIECES = [
  "/",
  "/",
  "\\",
  ".",
  "..",
  "%2e",
  "%2E",
  "%2f",
  "%5c",
  "%",
  "%25",
  "%36",
  "1",
  "a",
  "%61",
  ";",
  " ",
  "é",
  "\ud800",
  "?",
  "#",
  "|",
];
const paths = fc.array(fc.constantFrom(...PIECES), { maxLength: 12 }).map((pieces) => `/${pieces.join("")}`);
const SEEDED = { seed: 1, numRuns: 3000 };

describe("normalisePath", () => {
  test.each([
    ["/%61dmin", "/admin"],
    ["//admin///x", "/admin/x"],
    ["/x/../admin", "/admin"],
    ["/x/%2e%2E/admin", "/admin"],
    ["/x\\..\\admin", "/admin"],
    ["/x/..%2fadmin", "/admin"],
    ["/x/..%5Cadmin", "/admin"],
    ["/../../etc", "/etc"],
    ["/a/b/..", "/a/"],
    ["/a/./", "/a/"],
    ["/projects/group%2fname", "/projects/group%2Fname"],
    ["/.well-known/x..y", "/.well-known/x..y"],
    ["/%%36%31dmin", "/%2561dmin"],
    ["/%2561dmin", "/%2561dmin"],
    ["/caf\u00e9 <b>", "/caf%C3%A9%20%3Cb%3E"],
    ["/\u017f\u212a", "/%C5%BF%E2%84%AA"],
    ["/a;b=c,d@e:f+g", "/a;b=c,d@e:f+g"],
  ])("%s becomes %s", (path, expected) => expect(normalisePath(path)).toBe(expected));

  test("can leave doubled slashes", () =>
    expect(normalisePath("/proxy/https://a/../b", false)).toBe("/proxy/https://b"));

  test("gives a path that neither it nor a URL parser changes again", () => {
    fc.assert(
      fc.property(paths, fc.boolean(), (path, merge) => {
        const normal = normalisePath(path, merge);
        expect(normalisePath(normal, merge)).toBe(normal);
        expect(new URL(`http://origin.example${normal}`).pathname).toBe(normal);
      }),
      SEEDED,
    );
  });

  test("leaves no way up for an origin that decodes once", () => {
    fc.assert(
      fc.property(paths, (path) => {
        expect(unescape(normalisePath(path)).split(/[/\\]/)).not.toContain("..");
      }),
      SEEDED,
    );
  });
});

test.each([
  ["/admin%2Fusers", ["/admin/users"]],
  ["/%2Fadmin", ["/admin"]],
  ["/public/..;/admin", ["/admin"]],
  ["/admin;jsessionid=1/users", ["/admin/users"]],
  ["/v1/users%3Adelete/%40me", ["/v1/users:delete/@me"]],
  ["/;x%2Fy/admin", ["/;x/y/admin", "/y/admin", "/admin"]],
  ["/plain/path%20%25", []],
])("a lenient origin may read %s as %j", (path, expected) => expect(lenientPaths(path)).toEqual(expected));

test("a query keeps its reserved characters and its stray percent signs", () => {
  expect(normaliseQuery("%61=b%2fc+d&e=100%&f=<g>")).toBe("a=b%2Fc+d&e=100%&f=%3Cg%3E");
});

test.each([
  ["Example.COM.", "example.com", "example.com", 443],
  ["example.com:443", "example.com", "example.com", 443],
  ["my_app:8080", "my_app", "my_app:8080", 8080],
  ["[::1]:8787", "[::1]", "[::1]:8787", 8787],
])("the authority %s is read", (text, host, authority, port) => {
  expect(parseAuthority(text, "https")).toEqual({ host, authority, port });
});

test.each([
  "",
  "a b",
  "a/b",
  "a?",
  "user@a",
  "a:0",
  "a:65536",
  "a:x",
  "a..b",
  "[:]",
  "999.1.1.1",
  "a,b",
  "a".repeat(300),
])("%j is no authority", (text) => expect(parseAuthority(text, "http")).toBeUndefined());

test("each escape in a query is decoded if it is unreserved, and put in upper case if not", () => {
  for (let byte = 0; byte < 256; byte++) {
    const [character, hex] = [String.fromCharCode(byte), byte.toString(16).padStart(2, "0")];
    const expected = /[\w.~-]/.test(character) ? character : `%${hex.toUpperCase()}`;
    for (const spelling of [hex, hex.toUpperCase()]) expect(normaliseQuery(`%${spelling}`)).toBe(expected);
  }
});
