import * as fc from "fast-check";
import { expect, test } from "vitest";
import { UserError } from "../../../cli/command.ts";
import { loadConfig } from "../../../cli/config/load.ts";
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
