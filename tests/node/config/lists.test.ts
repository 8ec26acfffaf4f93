import * as fc from "fast-check";
import { expect, test } from "vitest";
import { UserError } from "../../../cli/command.ts";
import { loadConfig } from "../../../cli/config/load.ts";
import { parseConfig } from "../../../worker/config/parse.ts";
import { readList } from "../../../worker/lists/read.ts";
import { folderWith } from "../../support/cli.ts";

function listsFrom(content, options = "") {
  const folder = folderWith({
    "merlon.toml": `[lists]\nmine = { file = "lists/mine.txt"${options} }`,
    "lists/mine.txt": content,
  });
  return loadConfig(`${folder}/merlon.toml`, "cloudflare").config.lists;
}
const ADDRESSES = { kind: "ip", items: ["192.0.2.0/24", "2001:db8::1"] };

test.each([
  ["one to a line", "192.0.2.0/24\n2001:db8::1"],
  [
    "comments and blank lines",
    "# Updated daily, by us\n\n; more\n// and more\n 192.0.2.0/24 ; ref 1, 2\n\n2001:db8::1\t# office\n",
  ],
  ["a mark and CRLF", "\ufeff192.0.2.0/24\r\n2001:db8::1\r\n"],
  ["UTF-16", Buffer.from("\ufeff192.0.2.0/24\r\n2001:db8::1\r\n", "utf16le")],
  ["a lone heading", 'ip\n"192.0.2.0/24"\n"2001:db8::1"'],
  [
    "CSV with a heading",
    'first_seen,address,note\n2026-01-01 10:00:00,192.0.2.0/24,"scans, often"\n2026-01-02 11:00:00,2001:db8::1,',
  ],
  ["CSV with no heading", "192.0.2.0/24,office\n2001:db8::1,home"],
  ["CSV where only some rows have a note", "192.0.2.0/24\n\n2001:db8::1,home"],
  [
    "a spreadsheet's semicolons, title and empty rows",
    "sep=;\nOur list;\nNote;IP\na;192.0.2.0/24\n;\nb;2001:db8::1",
  ],
  ["semicolons and an empty first cell", "Note;IP\n;192.0.2.0/24\nb;2001:db8::1"],
  ["tabs", "ip\tcount\n192.0.2.0/24\t9\n2001:db8::1\t3"],
])("addresses with %s", (_, content) => expect(listsFrom(content).values.mine).toEqual(ADDRESSES));

test("a named column", () => {
  expect(
    listsFrom("Source,Target\n192.0.2.9,192.0.2.0/24\n192.0.2.8,2001:db8::1", ', column = "target"').values
      .mine,
  ).toEqual(ADDRESSES);
});

test("network numbers, with or without AS", () => {
  expect(listsFrom("ASN,Entity\nAS64496,One\n64497,Two").values.mine).toEqual({
    kind: "asn",
    items: [64496, 64497],
  });
});

test("host names, from a hosts file too", () => {
  expect(listsFrom("0.0.0.0 Ads.Example\n0.0.0.0 b.example. # note").values.mine).toEqual({
    kind: "hostname",
    items: ["ads.example", "b.example"],
  });
});

test.each([
  [
    "127.0.0.1 localhost\n::1 ip6-localhost\n0.0.0.0 0.0.0.0\n0.0.0.0\ta.example b.example",
    ["a.example", "b.example"],
  ],
  ["intranet\nbücher.example\nb.example", ["intranet", "bücher.example", "b.example"]],
  ["rank,domain\n1,a.example", ["a.example"]],
  ["ip,comment", []],
])("%j gives %j", (content, items) => expect(listsFrom(content).values.mine.items).toEqual(items));

test("a file of comments alone is an empty list", () =>
  expect(listsFrom("# nothing today\n").values.mine.items).toEqual([]));

test.each([
  ["Cloudflare's CSV", "example.com/old,https://example.com/new#top,302,TRUE"],
  [
    "headings in another order",
    "Target URL,Source URL,Preserve query string,Status\nhttps://example.com/new#top,example.com/old,true,302",
  ],
])("redirects from %s", (_, content) => {
  expect(listsFrom(content).redirects.get("mine")).toMatchObject([
    {
      source_url: "example.com/old",
      target_url: "https://example.com/new#top",
      status_code: 302,
      preserve_query_string: true,
    },
  ]);
});

test.each([
  ["# list\n192.0.2.1\n\n192.0.2.999\n", "", /mine\.txt:4: error: .*192\.0\.2\.999/],
  ["192.0.2\n192.0.2.1\n", "", /mine\.txt:1: error: /],
  ["192.0.2.1 192.0.2.2\n", "", /mine\.txt:1: .*more than one entry/],
  ["192.0.2.1\n192.0.2.2, 192.0.2.3\n", "", /mine\.txt:2: .*more than one entry/],
  ["l92.0.2.1\n192.0.2.4\n", "", /mine\.txt:1: error: /],
  ["asn,name,domain\n64496,One,one.example", "", /more than one column/],
  ["192.0.2.1,192.0.2.9\n", "", /more than one column/],
  ["address\n192.0.2.1", ', column = "adress"', /Did you mean "address"/],
  ["example.com/a,/b\nexample.com/c,/d,404", "", /mine\.txt:2: error: .*status_code/],
])("%j is refused with its line", (content, options, cause) =>
  expect(() => listsFrom(content, options)).toThrow(cause),
);

test("a missing file is reported at the config's line", () => {
  const folder = folderWith({ "merlon.toml": '[lists]\n\nmine = { file = "gone.txt" }' });
  expect(() => loadConfig(`${folder}/merlon.toml`, "cloudflare")).toThrow(
    /merlon\.toml:3: error: .*no such file/,
  );
});

test("any file is read or refused with a message, never a crash", () => {
  const pieces = [
    "192.0.2.1",
    "a.example",
    "AS1",
    "ip",
    "https://a.example/",
    "/",
    ",",
    ";",
    "\t",
    " ",
    "\n",
    "\r",
    '"',
    "#",
    "0.0.0.0",
    "\0",
  ];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 14 }), (parts) => {
      try {
        expect(listsFrom(parts.join(""))).toHaveProperty("values");
      } catch (error) {
        expect(error).toBeInstanceOf(UserError);
      }
    }),
    { seed: 1, numRuns: 150 },
  );
});

const USES = {
  ip: "ip.src",
  asn: "ip.src.asnum",
  host: "http.host",
  path: "http.request.uri.path",
  agent: "http.user_agent",
  referer: "http.referer",
};

/** The list as a rule that compares it with this field has it. */
function usedAs(use, content, options = "", expression = `${USES[use]} in $mine`) {
  const folder = folderWith({
    "merlon.toml": `[lists]\nmine = { file = "mine.txt"${options} }\n[[rules]]\naction = "block"\nexpression = '${expression}'`,
    "mine.txt": content,
  });
  const { config, warnings } = loadConfig(`${folder}/merlon.toml`, "cloudflare");
  return { ...config.lists.values.mine, warnings };
}
const pretty = (value) => JSON.stringify(value, null, 2);
const BLOCKS = ["192.0.2.0/24", "2001:db8::/32"];
const RANGES = ["192.0.2.0..192.0.2.255", "198.51.100.0..198.51.100.255"];
const DSHIELD =
  "192.0.2.0\t192.0.2.255\t24\t9\tNet, Inc.\tUS\ta@b.example\n198.051.100.000\t198.051.100.255\t24\t7\t-\t-\t\n";
const WITH_SUBDOMAINS = ["a.example", "*.a.example"];

test.each([
  [
    "Spamhaus",
    "ip",
    '{"cidr":"192.0.2.0/24","sblid":"SBL1"}\n{"cidr":"2001:db8::/32"}\n{"type":"metadata"}\n',
    BLOCKS,
  ],
  ["Spamhaus's networks", "asn", '{"asn":64496,"domain":"a.example"}\n{"type":"metadata","size":9}', [64496]],
  [
    "Google",
    "ip",
    pretty({
      creationTime: "2026-03-02T10:00:00",
      prefixes: [{ ipv4Prefix: BLOCKS[0] }, { ipv6Prefix: BLOCKS[1] }],
    }),
    BLOCKS,
  ],
  [
    "AWS",
    "ip",
    pretty({
      syncToken: "1",
      prefixes: [{ ip_prefix: BLOCKS[0], network_border_group: "eu" }],
      ipv6_prefixes: [{ ipv6_prefix: BLOCKS[1] }],
    }),
    BLOCKS,
  ],
  [
    "Cloudflare's own ranges",
    "ip",
    pretty({
      result: { ipv4_cidrs: [BLOCKS[0]], ipv6_cidrs: [BLOCKS[1]], etag: "a" },
      success: true,
      errors: [],
    }),
    BLOCKS,
  ],
  [
    "Cloudflare's address items",
    "ip",
    pretty({ result: BLOCKS.map((ip) => ({ id: "a", comment: "10.0.0.1", ip })) }),
    BLOCKS,
  ],
  [
    "Cloudflare's host items",
    "host",
    pretty({ result: [{ hostname: { url_hostname: "*.a.example", exclude_exact_hostname: false } }] }),
    WITH_SUBDOMAINS,
  ],
  ["a JSON array", "path", '["/a,b", "/c"]', ["/a,b", "/c"]],
  ["DShield", "ip", `# list\n${DSHIELD}`, RANGES],
  ["DShield with headings", "ip", `Start\tEnd\tNetblock\tAttacks\tName\tCountry\temail\n${DSHIELD}`, RANGES],
  [
    "a range's ends in any order",
    "ip",
    "note;last_ip;first_ip\na;192.0.2.9;192.0.2.3",
    ["192.0.2.3..192.0.2.9"],
  ],
  ["ranges with a dash", "ip", "192.0.2.0-192.0.2.255\n198.51.100.0 - 198.51.100.255", RANGES],
  ["a column of masks", "ip", "Netmask,Network\n255.255.255.0,192.0.2.0\n32,2001:db8::", BLOCKS],
  ["a column for each family", "ip", "IPv4,IPv6\n192.0.2.0/24,2001:db8::/32", BLOCKS],
  [
    "Tor",
    "ip",
    `ExitNode ${"A".repeat(40)}\nPublished 2026-03-02 07:07:09\nExitAddress 192.0.2.1 2026-03-02 08:07:19`,
    ["192.0.2.1"],
  ],
  [
    "dotted dates and times",
    "ip",
    "02.03.2026,10:00:00,192.0.2.0/24\n14.03.2026,11:00:00,2001:db8::/32",
    BLOCKS,
  ],
  [
    "a title and a second address",
    "ip",
    "Blocked IPs,,\nAs of,02.03.2026,\n,,\nreporter,IP address,n\n10.0.0.1,192.0.2.0/24,1\n10.0.0.1,2001:db8::/32,2\nTotal,,3",
    BLOCKS,
  ],
  ["a note over two lines", "ip", 'note|ip\n"a\n""b"""|192.0.2.0/24\nc|2001:db8::/32', BLOCKS],
  ["numbers beside the networks", "asn", "count,name,ASN\n7,a.example,64496", [64496]],
  [
    "adblock",
    "host",
    "[Adblock Plus 2.0]\n! Title: x\n||A.example^\n||b.example^\n@@||b.example^",
    WITH_SUBDOMAINS,
  ],
  ["URLs", "host", "https://A.example/\nhttp://b.example:8080", ["a.example", "b.example"]],
  [
    "names beside URLs",
    "host",
    "Report,shop.example\nsource,domain\nhttps://x.example/1,bücher.example",
    ["xn--bcher-kva.example"],
  ],
  ["paths beside other strings", "path", "Country,value\nUS,/a", ["/a"]],
  ["paths", "path", "/Admin\n/wp-login.php # old\n/1.2", ["/Admin", "/wp-login.php", "/1.2"]],
  ["a table of paths", "path", "Closed pages\nhits,path,site\n3,/a,a.example", ["/a"]],
  [
    "user agents",
    "agent",
    "Mozilla/5.0 (X11; Linux) A (KHTML, like Gecko); B\n1.0",
    ["Mozilla/5.0 (X11; Linux) A (KHTML, like Gecko); B", "1.0"],
  ],
  ["URLs that a rule compares whole", "referer", "https://a.example/X", ["https://a.example/X"]],
])("%s", (_, use, content, items) => expect(usedAs(use, content)).toMatchObject({ items, warnings: [] }));

test("naming a range's first column gives the whole range", () =>
  expect(usedAs("ip", `Start\tEnd\n${DSHIELD}`, ', column = "Start"').items).toEqual(RANGES));

test("paths are strings, even in a list that calls itself hostname", () => {
  expect(usedAs("path", "/a\n/b").kind).toBe("string");
  expect(usedAs("path", "/a\n/B", ', kind = "hostname"').items).toEqual(["/a", "/B"]);
});

test.each([
  ["host", "\n<!DOCTYPE html>\n<title>404</title>", /mine\.txt:1: error: .*web page/],
  ["path", "<html><body>Gone</body></html>", /web page/],
  ["host", "404: Not Found", /mine\.txt:1: error: .*not a host name/],
  ["host", "a.example\nb.example:8080", /mine\.txt:2: error: .*port/],
  ["host", "a.example\n02.03.2026", /mine\.txt:2: error: .*not a host name/],
  ["host", "192.0.2.1", /these are addresses/],
  ["ip", "a.example\nb.example", /mine\.txt:1: error: .*"a.example" is not an IP address/],
  ["ip", "||a.example^", /mine\.txt:1: error: /],
  ["ip", "192.0.2.7/24", /write 192.0.2.0\/24/],
  ["ip", "192.0.2.9-192.0.2.1", /backwards/],
  ["ip", "192.0.2.010", /not an IP address/],
  ["ip", "192.0.2.0,24", /may be a prefix length/],
  ["ip", "ip,note\n192.0.2.1,a\n,192.0.2.2", /mine\.txt:3: .*not where the other entries are/],
  ["ip", "client_ip,server_ip\n192.0.2.1,192.0.2.2", /`column`: "client_ip" or "server_ip"/],
  ["ip", pretty({ hooks: [BLOCKS[0]], web: [BLOCKS[1]] }), /`column`/],
  ["ip", pretty({ ips: ["192.0.2.1", "192.0.2.999"] }), /mine\.txt:4: error: .*192.0.2.999/],
  ["ip", '{"cidr":"192.0.2.0/24"}\n{"cidr":"198.51', /mine\.txt:2: error: .*JSON/],
  ["ip", '{"success":false,"errors":[{"message":"Authentication error"}]}', /Authentication error/],
  ["host", '{"message":"Forbidden"}', /mine\.txt:1: error: /],
  ["path", '{"message":"Forbidden"}', /mine\.txt:1: error: /],
  ["referer", "a.example", /mine\.txt:1: error: .*whole URL/],
  ["asn", "AS64496\n4294967296", /mine\.txt:2: error: .*not an AS number/],
])("as %s, %j is refused", (use, content, cause) => expect(() => usedAs(use, content)).toThrow(cause));

test.each([
  ["host", "||a.example^\na.example##.ad\n||b.example/ads/*", /mine\.txt:2: warning: .*1 more/],
  ["host", "https://a.example/one/page", /whole host/],
  ["path", "/a,note", /only column 1/],
  ["path", "/a\nadmin", /mine\.txt:2: warning: .*can never match/],
  ["ip", pretty({ result: [{ ip: "192.0.2.1" }], result_info: { cursors: { after: "x" } } }), /last page/],
])("as %s, %j draws a warning", (use, content, cause) =>
  expect(usedAs(use, content).warnings).toEqual([expect.stringMatching(cause)]),
);

test.each([
  ["not ip.src in $mine", "", /will block every request, from everyone/],
  ["ssl and not ip.src in $mine", "ip,note\n", /nobody is exempt/],
  ["http.host in $mine", '{"result": [], "success": true}', /will never block/],
  ["ssl or any(http.request.uri.args.names[*] in $mine)", "# none\n", /that part of this rule/],
])("an empty file under `%s` says what follows", (expression, content, effect) => {
  const { warnings } = usedAs("", content, "", expression);
  expect(warnings).toEqual([expect.stringMatching(/merlon\.toml:5: warning: .*mine\.txt has no entries/)]);
  expect(warnings[0]).toMatch(effect);
});

test("items in the config are checked by their use too", () => {
  const rules = [{ action: "block", expression: "http.host in $a or http.request.uri.path in $b" }];
  const { lists } = parseConfig({ rules, lists: { a: ["A.example."], b: ["/A"] } });
  expect(lists.values).toEqual({
    a: { kind: "hostname", items: ["a.example"] },
    b: { kind: "string", items: ["/A"] },
  });
  expect(() => parseConfig({ rules, lists: { a: ["a.example", "/x"], b: [] } })).toThrow(
    /lists\.a\[1\]: "\/x"/,
  );
});

test.each([
  [
    "reordered and extra columns",
    "status_code,Added,target_url,source_url\n302,02.03.2026,/new,a.example/old",
  ],
  ["titles", "Redirects 2026;;\n;;\nFrom;To;Code\na.example/old;/new;302"],
  [
    "Cloudflare's items",
    pretty({
      result: [{ id: "1", redirect: { source_url: "a.example/old", target_url: "/new", status_code: 302 } }],
    }),
  ],
])("redirects with %s", (_, content) =>
  expect(listsFrom(content).redirects.get("mine")).toMatchObject([
    { source_url: "a.example/old", target_url: "/new", status_code: 302 },
  ]),
);

test.each([
  ["Markdown", "| IP | Why |\n|:--|---|\n| 192.0.2.1 | spam |", ["192.0.2.1"]],
  ["PowerShell", "\nIP          Why\n--          ---\n192.0.2.1   spam", ["192.0.2.1"]],
  ["uniq -c", "    142 192.0.2.1\n     17 192.0.2.2", ["192.0.2.1", "192.0.2.2"]],
  ["netmasks", "192.0.2.0 255.255.255.0\n192.0.3.0 255.255.255.255", ["192.0.2.0/24", "192.0.3.0/32"]],
  ["netmasks under other words", "Netz;Maske\n192.0.2.0;255.255.255.0", ["192.0.2.0/24"]],
])("addresses from %s", (_, content, items) =>
  expect(readList(content, { use: "ip" })).toMatchObject({ items, warnings: [] }),
);

test.each([
  ["hostname", "a.example b.example\nc.example", 1, /more than one entry/],
  ["ip", "2001:db8::1 office\n192.0.2.1", 1, /a note after one/],
  ["asn", "AS64496 One Ltd\nAS64497", 1, /a note after one/],
  ["asn", "ASN\n64,496", 2, /one number or two/],
  ["asn", "asn;hits\n64 496;1 200\n64 497;5", 2, /"64 496" is not an AS number/],
  ["path", "||a.example^", 1, /can never match/],
])("as %s, nothing of %j is dropped or stood in for", (use, content, line, message) =>
  expect(() => readList(content, { use })).toThrow(
    expect.objectContaining({ line, message: expect.stringMatching(message) }),
  ),
);

test.each([
  ["Kunden", [], [/taken for a heading/]],
  ["intranet", ["intranet"], [/taken for a host name/]],
  ["localhost", ["localhost"], []],
])("%s above a list of hosts", (word, items, warnings) =>
  expect(usedAs("host", `${word}\na.example`)).toMatchObject({
    items: [...items, "a.example"],
    warnings: warnings.map((warning) => expect.stringMatching(warning)),
  }),
);

test.each([
  ["From,To,Type\na.example/old,/new,302", { status_code: 302 }, []],
  ["From,To,Permanent\na.example/old,/new,false", {}, [/"Permanent" is ignored/]],
  ["From,To,Hits\na.example/old,/new,302", {}, [/"Hits" is ignored/]],
  ["Quelle,Ziel\na.example/old,/new", {}, [/"Quelle" is taken for the source/]],
])("no setting of the redirects %j is lost in silence", (content, settings, warnings) => {
  const list = readList(content, { use: "redirect" });
  expect(list.items).toEqual([{ source_url: "a.example/old", target_url: "/new", ...settings }]);
  expect(list.warnings.map(({ message }) => message)).toEqual(
    warnings.map((each) => expect.stringMatching(each)),
  );
});

test("dashes are an entry in a list of strings", () =>
  expect(readList("--\nunion", { kind: "string" }).items).toEqual(["--", "union"]));
