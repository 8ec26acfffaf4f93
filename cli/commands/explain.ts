import { SCORE_RULE } from "../../worker/firewall/check.ts";
import { ERROR_PAGE } from "../../worker/firewall/error-page.ts";
import { MANAGED_RULES } from "../../worker/firewall/managed-rules.ts";
import { readRequestId, ruleTag } from "../../worker/firewall/request-id.ts";
import { AUTO_BAN_RULE, BAN_RULE } from "../../worker/live/bans.ts";
import { UNDER_ATTACK_RULE } from "../../worker/live/rules.ts";
import { defineCommand, UserError } from "../command.ts";
import { CONFIG_OPTION, loadConfig } from "../config/load.ts";

export const command = defineCommand({
  help: `
Usage: merlon explain REQUEST_ID [--config FILE] [--json]

Reads the time and the rule out of the request id on a block page. It needs no log.

  -c, --config FILE   The config that was live then. Default: merlon.toml
  --json              Print one JSON object

Example:
  merlon explain mtrx8k2a-5d1f0c7e-9b41e6d0`,
  options: { ...CONFIG_OPTION, json: { type: "boolean" } },
  positionals: [1, 1],

  async run({ config: path, json }, [id = ""]) {
    const read = readRequestId(id);
    if (!read) throw new UserError(`"${id}" is not a request id. One looks like mtrx8k2a-5d1f0c7e-9b41e6d0.`);
    const time = new Date(read.time).toISOString();
    const rules = [
      ...loadConfig(path, "cloudflare").config.rules,
      ...MANAGED_RULES,
      { id: SCORE_RULE, description: "The attack score" },
      { id: BAN_RULE, description: "A ban. `merlon bans ADDRESS` says why." },
      { id: AUTO_BAN_RULE, description: "An automatic ban. `merlon bans ADDRESS` says why." },
      { id: UNDER_ATTACK_RULE, description: 'The "under attack" switch' },
      { id: ERROR_PAGE, description: "No rule stopped it. The log line with this id gives the error." },
    ];
    const rule = rules.find((candidate) => ruleTag(candidate.id) === read.ruleTag);
    if (!rule)
      throw new UserError(
        `The request arrived at ${time}, but its rule is not in ${path}. It may be a live rule, or have been renamed or removed since.`,
      );
    const { description } = rule;
    console.log(
      json
        ? JSON.stringify({ time, rule: rule.id, description })
        : `${time}  ${rule.id}  ${description ?? ""}`.trim(),
    );
    return 0;
  },
});
