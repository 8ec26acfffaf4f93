import { readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { loadConfig } from "../../../cli/config/load.ts";
import { offlineRequest } from "../../../worker/trace/request.ts";
import { createRunner } from "../../../worker/trace/runner.ts";
import { folderWith, ROOT } from "../../support/cli.ts";

/** Honest requests that hold code. They are model-labelled. */
export const CODE_ROWS = readFileSync(join(ROOT, "tests/fixtures/false-alarms.jsonl"), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line))
  .filter((row) => row.carries_code)
  .map((row) => ({ ...row, body: row.body ?? undefined }));

const PRESET_BY_PREFIX = {
  dav: "nextcloud",
  django: "django",
  gitea: "gitea",
  grafana: "grafana",
  jupyterlab: "jupyter",
  llm: "chat",
};
export const presetOf = (id) => PRESET_BY_PREFIX[id.split("-")[0]];

/** Takes TOML or an object. The result gives "allow" for a request, or the rule that stops it. */
export function judgeWith(config) {
  const folder = folderWith({ "merlon.toml": typeof config === "string" ? config : stringify(config) });
  const run = createRunner(loadConfig(join(folder, "merlon.toml"), "cloudflare"));
  async function inFull(request) {
    const { decision, exchange } = await run(offlineRequest(request));
    return { verdict: decision.rule ?? decision.outcome, path: exchange?.facts.path };
  }
  return Object.assign(async (request) => (await inFull(request)).verdict, { inFull });
}
