import type { Finding } from "../../worker/doctor/wire.ts";
import { defineCommand, UserError } from "../command.ts";
import { examine } from "../doctor/examine.ts";
import { counted, printJson, printLines } from "../printable.ts";

export const command = defineCommand({
  help: `Usage: merlon doctor URL [--admin URL] [--json]

Checks a running deployment from outside: its route, the client's address, the cache, the Durable Objects,
the origin and purges. Each fault comes with its mend, and makes the command exit with 1.
It purges only two test pages of its own. The admin token is read from MERLON_ADMIN_TOKEN.

  --admin URL   Where the API is, if [admin] host gives it a host of its own
  --json        Print the findings as JSON

Example:
  merlon doctor https://example.com`,
  options: { admin: { type: "string" }, json: { type: "boolean" } },
  positionals: [1, 1],

  async run({ admin, json }, [site = ""]) {
    const findings = await examine(
      originOf(site),
      originOf(admin ?? site),
      process.env.MERLON_ADMIN_TOKEN?.trim(),
    );
    const count = (wanted: Finding["status"]) => findings.filter(({ status }) => status === wanted).length;
    if (json) printJson({ findings });
    else
      printLines([
        ...findings.flatMap(linesOf),
        "",
        `${counted(count("fail"), "fault")}, ${counted(count("warn"), "warning")}.`,
      ]);
    return count("fail") > 0 ? 1 : 0;
  },
});

function originOf(url: string): string {
  if (/^https?:\/\//i.test(url) && URL.canParse(url)) return new URL(url).origin;
  throw new UserError(`"${url}" is not a URL such as https://example.com`);
}

function linesOf(finding: Finding): string[] {
  const head = `${(finding.status === "fail" ? "FAIL" : finding.status).padEnd(6)}${finding.check.padEnd(9)}`;
  return [
    head + finding.found,
    ...("mend" in finding ? [`${" ".repeat(head.length)}Mend: ${finding.mend}`] : []),
  ];
}
