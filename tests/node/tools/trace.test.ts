import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { merlon, ROOT } from "../../support/cli.ts";
import { EVERY_PHASE } from "../../support/every-phase.ts";
import { rule, SQL_INJECTION } from "../../support/rules.ts";
import { hasControls, merlonIn, TERMINAL_ESCAPES } from "./support.ts";

const trace = (args, config = EVERY_PHASE, files = {}) =>
  merlonIn({ "merlon.toml": config, ...files }, ["trace", ...args]);
const traceJson = async (args, ...rest) => JSON.parse((await trace([...args, "--json"], ...rest)).stdout);

describe("merlon trace", () => {
  it("shows every phase, the route and the cache key", async () => {
    const { status, stdout } = await trace(["https://example.com/%62log?page=2"]);
    expect(status).toBe(0);
    expect(stdout).toMatch(/^GET https:\/\/example.com\/blog\?page=2 from 198.18.0.1\n/);
    expect(stdout).toMatch(/^Redirects +no match\nURL rewrites +blog: rewrite\nAttack score +\d+, \w*clean/m);
    expect(stdout).toMatch(/^Request headers +mark: rewrite\n +set x-edge: 1$/m);
    expect(stdout).toMatch(
      /^Outcome +allow\nRoute +the site.*\nPath +\/posts\?page=2\nCache key +.*\/posts\?page=2/m,
    );
  });

  it("shows the score's field and span, and underlines it", async () => {
    const { stdout } = await trace([SQL_INJECTION]);
    expect(stdout).toMatch(/sqli in query\.id, bytes \d+ to \d+, score \d+\n.*UNION.*\n +\^+\n/);
    expect(stdout).toMatch(/^Outcome +block \(403\) by rule attack-score$/m);
    expect(stdout).toMatch(/^Cache rules +not reached$/m);
  });

  it("prints what the manual shows", async () => {
    const manual = readFileSync(join(ROOT, "docs/tools.md"), "utf8");
    const [, command, shown] = /```console\n\$ merlon (.*?)\n(.*?)```/s.exec(manual);
    const { stdout } = await merlon(command.split(" "));
    for (const passage of shown.split("...\n")) expect(stdout).toContain(passage);
  });

  it("reads its options as curl does", async () => {
    const expression = [
      'http.request.method eq "PUT" and http.host eq "other.example" and http.user_agent eq ""',
      'http.request.body.raw eq "a=1&b=2c&@3" and http.cookie eq "x=1; y=2"',
      'any(http.request.headers["x-name"][*] eq "Жанна") and http.referer eq "é"',
      'ip.src eq 2001:db8::1 and ip.src.asnum eq 64500 and ip.src.city eq "Lyon"',
      'ip.src.country eq "FR" and ip.src.continent eq "EU" and ip.src.is_in_european_union',
    ].join(" and ");
    const headers = [
      "Host: other.example",
      "User-Agent:",
      "Cookie: x=1",
      "Cookie: y=2",
      "X-Name: Жанна",
      "Referer: é",
    ];
    const args = [
      ...["example.com", "-Xput", ...headers.flatMap((header) => ["-H", header])],
      ...["-d", "a=1", "-d", "@body.txt", "--data-raw", "@3", "--ip", "2001:DB8:0::1"],
      ...["--country", "fr", "--asn", "AS64500", "--cf", '{"city":"Lyon"}'],
    ];
    const config = { rules: [rule("block", expression, undefined, { id: "all-of-it" })] };
    expect(await traceJson(args, config, { "body.txt": "b=2\r\nc\n" })).toMatchObject({ rule: "all-of-it" });
  });

  it("posts a body as a form, and scores it", async () => {
    const traced = await traceJson(["/comment", "-d", "text=<script>alert(document.cookie)</script>"]);
    expect(traced).toMatchObject({
      method: "POST",
      outcome: "block",
      events: [{ finding: { field: "form.text" } }],
    });
  });

  it("judges as enforce mode would, and says so", async () => {
    const { stdout, stderr } = await trace(["/admin", "--json"], { ...EVERY_PHASE, mode: "observe" });
    expect(JSON.parse(stdout)).toMatchObject({ outcome: "block", rule: "admin", reason: "Staff only" });
    expect(stderr).toContain("observe mode");
  });

  it("keeps a request's text from commanding the terminal", async () => {
    const payload = encodeURIComponent(`<script>${TERMINAL_ESCAPES}alert(1)</script>`);
    const { stdout } = await trace([`/?q=${payload}`]);
    expect(stdout).toContain("xss in query.q");
    expect(hasControls(stdout)).toBe(false);
  });

  it.each([
    [["/", "--ip", "300.1.1.1"], "--ip: must be an address"],
    [["/", "--country", "France"], "--country: must be two letters"],
    [["/", "-H", "no colon"], "-H takes 'Name: value'"],
    [["/", "-d", "@absent.txt"], "cannot read absent.txt: there is no such file"],
    [["ftp://example.com/"], "URL: must start with https://"],
  ])("names the cause for %j", async (args, cause) => {
    expect(await trace(args)).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining(cause),
    });
  });
});
