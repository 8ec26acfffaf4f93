import { describe, expect, test, vi } from "vitest";
import { ProgramError, RuleMemoryError, Rules } from "../../../worker/engine/rules.ts";
import { Ruleset } from "../../../worker/engine/ruleset.ts";
import { Scorer } from "../../../worker/engine/scorer.ts";
import { compile, evaluate, factsWith, newInstance, wasm } from "./support.ts";

const pathIs = (path) => `http.request.uri.path eq "${path}"`;
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

function problemsOf(program) {
  try {
    compile(program);
  } catch (error) {
    expect(error).toBeInstanceOf(ProgramError);
    return error.problems.map(({ where, problem }) => [where, problem.message]);
  }
  return [];
}

describe("matching", () => {
  test("gives all of a group's matches, in order", () => {
    const rules = compile({ groups: [["ssl", pathIs("/b"), pathIs("/a"), "true"], [], ["not ssl"]] });
    const facts = factsWith({ path: "/a" });
    expect([0, 1, 2].map((group) => rules.match(group, facts))).toEqual([[0, 2, 3], [], []]);
  });

  test("keeps interleaved requests and programs apart while memory grows", () => {
    const instance = newInstance();
    const [first, second] = ["/a", "/b"].map(
      (path) =>
        new Rules(instance, {
          lists: {},
          groups: [[pathIs(path), 'http.request.body.raw contains "!"']],
          values: [],
        }),
    );
    const [a, b] = [factsWith({ path: "/a" }), factsWith({ path: "/b", body: `${"x".repeat(4e6)}!` })];
    for (let round = 0; round < 2; round++) {
      expect([first.match(0, a), second.match(0, b), first.match(0, b), second.match(0, a)]).toEqual([
        [0],
        [0, 1],
        [1],
        [],
      ]);
    }
  });

  test("finds the headers that rules name without asking for any", () => {
    const rules = compile({
      groups: [['http.user_agent eq "a"', 'http.request.headers["x-a"][0] eq "b"', pathIs("/b")]],
    });
    const facts = factsWith({ headers: { "user-agent": "a", "x-a": "b", cookie: "c" } });
    const get = vi.spyOn(facts.headers, "get");
    expect(rules.match(0, facts)).toEqual([0, 1]);
    facts.path = "/b";
    expect(rules.match(0, facts)).toEqual([0, 1, 2]);
    expect(get.mock.calls.flat()).toEqual([]);
  });

  test("reads any number of named headers", () => {
    const rules = compile({ groups: [times(40, (at) => `has_key(http.request.headers, "x-${at}")`)] });
    expect(rules.match(0, factsWith({ headers: { "x-0": "", "x-39": "a" } }))).toEqual([0, 39]);
  });

  test.each([
    ["uri", 'has_key(http.request.uri.args, "a")', { query: "a" }],
    ["body", 'lower(http.request.body.raw) eq "a"', { body: factsWith({ body: "A" }).body }],
    ["score", "cf.waf.score lt 20", { score: { score: 1 } }],
    ["response", "http.response.code eq 401", { response: { status: 401 } }],
  ])("sees a changed %s", (_, filter, edit) => {
    const [rules, facts] = [compile({ groups: [[filter]] }), factsWith()];
    expect(rules.match(0, facts)).toEqual([]);
    Object.assign(facts, edit);
    expect(rules.match(0, facts)).toEqual([0]);
  });

  test("a line break in one field does not reach the next", () => {
    const rules = compile({ values: ["http.request.uri.path", "http.request.uri.query"] });
    const facts = factsWith({ path: "/a\nb", query: "q" });
    expect([rules.value(0, facts), rules.value(1, facts)]).toEqual(["/a\nb", "q"]);
  });

  test("text of any width in one field leaves the others where they are", () => {
    const rules = compile({ values: ["http.request.uri.path", "http.request.uri.query", "ip.src.city"] });
    for (const path of ["/é", "/日本", "/😀", "/\ud83d"]) {
      const facts = factsWith({ path, query: "q=ü", cf: { city: "Malmö" } });
      expect([0, 1, 2].map((index) => rules.value(index, facts))).toEqual([
        path.toWellFormed(),
        "q=ü",
        "Malmö",
      ]);
    }
  });

  test("a request with thousands of headers is read whole", () => {
    const rules = compile({ values: ['http.request.headers["h-2999"][0]', "http.user_agent"] });
    const headers = Array.from({ length: 3000 }, (_, index) => [`h-${index}`, `value ${index}`]);
    const facts = factsWith({ headers: [...headers, ["user-agent", "last"]] });
    expect([rules.value(0, facts), rules.value(1, facts)]).toEqual(["value 2999", "last"]);
  });

  test("programs and the scorer share one copy, which a new score does not cause again", () => {
    const instance = newInstance();
    const program = (filter) => new Rules(instance, { lists: {}, groups: [[filter]], values: [] });
    const [early, late] = [program('http.host eq "shop.example"'), program('cf.waf.score.class eq "attack"')];
    const scorer = new Scorer(instance, { cacheBytes: 0 });
    const policy = { logOnly: [], exceptions: [] };
    scorer.scoreRequest(factsWith(), policy, [], 20);
    const facts = factsWith({ query: "id=1%27%20or%201=1--" });
    const encode = vi.spyOn(TextEncoder.prototype, "encodeInto");
    expect([early.match(0, facts), late.match(0, facts)]).toEqual([[0], []]);
    facts.score = scorer.scoreRequest(facts, policy, [], 20).score;
    // Growing empties every view of the memory.
    instance.memory.grow(1);
    expect([early.match(0, facts), late.match(0, facts)]).toEqual([[0], [0]]);
    expect(encode).toHaveBeenCalledTimes(1);
    encode.mockRestore();
    expect(late.match(0, factsWith())).toEqual([]);
  });

  test("a request keeps its random seed, and the next has another", () => {
    const rules = compile({ values: ["uuidv4(cf.random_seed)"] });
    const [a, b] = [factsWith(), factsWith()];
    const [first, other, again] = [a, b, a].map((facts) => rules.value(0, facts));
    expect(again).toBe(first);
    expect(other).not.toBe(first);
  });

  test("a rule that needs too much memory throws, and the next request works", () => {
    const joined = 'join(split(http.request.body.raw, "a", 128), http.request.body.raw)';
    const rules = compile({ groups: [[`len(${joined}) gt 0`]], values: [joined] });
    const large = factsWith({ body: "a".repeat(1e6) });
    expect(() => rules.match(0, large)).toThrow(RuleMemoryError);
    expect(() => rules.value(0, large)).toThrow(RuleMemoryError);
    expect(rules.match(0, factsWith({ body: "bab" }))).toEqual([0]);
  });

  test("a hostname list may name whole domains", () => {
    const lists = { sites: { kind: "hostname", items: ["*.a.example", "b.example"] } };
    const ruleset = new Ruleset(wasm, ["http.host in $sites"], lists);
    const hosts = ["x.y.a.example", "a.example", "xa.example", "b.example", "x.b.example"];
    expect(hosts.filter((host) => ruleset.match({ "http.host": host }).length)).toEqual([
      "x.y.a.example",
      "b.example",
    ]);
  });
});

test("a program says what it reads and gives", () => {
  const rules = compile({
    groups: [["ssl", 'ip.geoip.country eq "SE"']],
    values: ['http.request.headers["a"]'],
  });
  expect([...rules.fields]).toEqual(["http.request.headers", "ssl", "ip.src.country"]);
  expect([rules.fieldsOf(0, 1), rules.fieldsOfValue(0)]).toEqual([
    ["ip.src.country"],
    ["http.request.headers"],
  ]);
  expect(rules.typeOfValue(0)).toBe("Array<String>");
});

test.each([
  ['"/fixed"', "/fixed"],
  ['concat("\\xff", "é")', "%FFé"],
  ['split("a\\",\\"b", "|", 2)', '["a\\",\\"b"]'],
  ['substring("abc", -9, 9)', "abc"],
  ['substring("abc", 2, 1)', ""],
  ['url_decode(concat("%zz%4", "%uD83D%uDE42%uD83D+"), "u")', "%zz%4🙂%uD83D "],
  ['decode_base64(upper("qq"))', "A"],
  ['decode_base64(upper("q!"))', undefined],
  ['remove_bytes("aéb", "\\xc3\\xa9")', "ab"],
  ['lookup_json_integer("{\\"a\\": 1, \\"a\\": 2}", "a")', 2],
  [`regex_replace("ab", "(x)?b", "[\${1}\${7}$1]")`, "a[$1]"],
  ["cidr(ip.src, len(http.host), 64)", "192.0.0.0"],
])("%s gives %j", (expression, expected) => {
  expect(evaluate(expression)).toBe(expected);
});

describe("a program with problems", () => {
  test("reports each in its place", () => {
    const program = {
      lists: { good: { kind: "asn", items: [1, -1] }, Bad: { kind: "ip", items: [] } },
      groups: [["ssl"], ["ssl", "nope", "ip.src.asnum in $good", "http.host"]],
      values: ["http.host", "lower("],
    };
    expect(problemsOf(program).map(([where]) => where)).toEqual([
      { list: "good", item: 1 },
      { list: "Bad" },
      { group: 1, index: 1 },
      { group: 1, index: 3 },
      { value: 1 },
    ]);
  });

  test("stops after 200", () => {
    expect(problemsOf({ groups: [times(5000, () => "nope")] })).toHaveLength(200);
  });

  test.each([
    ["50000 expressions", () => ({ groups: [times(50_001, () => "ssl")] })],
    ["8 MiB long", () => ({ groups: [times(100, () => `ssl${" ".repeat(100_000)}`)] })],
    ["256 KiB long", () => ({ groups: [[`ssl${" ".repeat(262_144)}`]] })],
    ["16384 bytes long", () => ({ groups: [[`http.host matches "${"a".repeat(16_385)}"`]] })],
    ["more than 10 MiB", () => ({ groups: [['http.host matches "(a{1000}){1000}"']] })],
    ["500000 items", () => ({ lists: { a: { kind: "asn", items: times(500_001, Number) } } })],
  ])("names the limit of %s", (limit, program) => {
    expect(problemsOf(program())).toEqual([[expect.anything(), expect.stringContaining(limit)]]);
  });
});

test("10,000 rules and a list of 100,000 addresses work, within 32 MB", () => {
  const instance = newInstance();
  const address = (at) => `10.${at >> 15}.${(at >> 7) & 255}.${(at & 127) * 2}`;
  const filter = (at) =>
    [
      `http.user_agent contains "bot${at}/" and ssl`,
      `http.request.uri.path matches "^/v${at}/[a-z]+$"`,
      `ip.src in $many and ${pathIs(`/p${at}`)}`,
      `http.request.uri.path wildcard "/w${at}/*.php" or ip.src.asnum in {${at} ${at + 1e6}}`,
    ][at % 4];
  const lists = { many: { kind: "ip", items: times(100_000, address) } };
  const rules = new Rules(instance, { lists, groups: [times(10_000, filter)], values: [] });
  const request = { path: "/p9998", headers: { "user-agent": "a bot4000/1" }, cf: { asn: 7 } };
  expect(rules.match(0, factsWith({ ...request, clientIp: address(99_999) }))).toEqual([7, 4000, 9998]);
  expect(rules.match(0, factsWith({ path: "/v9997/x", clientIp: "10.0.0.1" }))).toEqual([9997]);
  expect(instance.memory.buffer.byteLength).toBeLessThan(32e6);
});
