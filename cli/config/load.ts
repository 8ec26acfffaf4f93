import { statSync } from "node:fs";
import { dirname } from "node:path";
import { parse, TomlError } from "smol-toml";
import { parseConfig } from "../../worker/config/parse.ts";
import { ConfigError, type ConfigProblem, describeProblem } from "../../worker/config/problems.ts";
import type { Config, MerlonConfig } from "../../worker/config/schema.ts";
import { requireSecrets } from "../../worker/config/secrets.ts";
import { Engine } from "../../worker/engine/engine.ts";
import { type Runtime, reviewDeployment } from "../../worker/policy/review.ts";
import { compilePolicy, type Policy } from "../../worker/policy/snapshot.ts";
import type { Env } from "../../worker/runtime.ts";
import { UserError } from "../command.ts";
import { loadEngineModule } from "../package.ts";
import { readGeoipFiles } from "../serve/geoip.ts";
import { readTextFile } from "../text.ts";
import { hooksPath } from "./hooks.ts";
import { emptyListWarnings, type ListFile, readListFiles, shortEntryWarnings } from "./list-file.ts";
import { lineFinder } from "./locate.ts";
import { readPageFiles } from "./page-files.ts";

export const CONFIG_OPTION = { config: { type: "string", short: "c", default: "merlon.toml" } } as const;

const MAX_SHOWN_PROBLEMS = 50;

export interface LoadedConfig {
  /** As written, with list files read in: what `createEdge` takes. */
  input: MerlonConfig;
  config: Config;
  policy: Policy;
  /** For `merlon serve`: the bytes of each file that `[geoip]` names. */
  geoip: Uint8Array[];
  /** Each names its file and line. */
  warnings: string[];
  /** Warnings about the rules for which `merlon serve` would refuse this config. With `[geoip]`, only its own check can tell. */
  refusalsOfServe(): string[];
}

type ListSources = Map<string, ListFile>;

/**
 * Reads, checks and compiles a config just as the Worker will. Throws a UserError that gives file, line and cause.
 * Given the `variables` that it will run with, it also checks that its secrets are set.
 */
export function loadConfig(path: string, runtime: Runtime, variables?: Env): LoadedConfig {
  const toml = readTextFile(path);
  const listSources: ListSources = new Map();
  const describe = (problems: readonly ConfigProblem[], label: string) =>
    locateProblems(problems, label, path, toml, listSources);
  try {
    const input = readListFiles(parseToml(path, toml), dirname(path), listSources);
    readPageFiles(input, dirname(path));
    const geoip = runtime === "serve" ? readGeoipFiles(input, dirname(path)) : [];
    const config = parseConfig(input);
    if (variables) requireSecrets(config, variables);
    if (config.hooks !== undefined) checkHooksExist(hooksPath(path, config.hooks));
    const policy = compilePolicy(config, new Engine(loadEngineModule(), config.waf.cache_bytes));
    const warnings = [
      ...[...listSources.values()].flatMap((list) => list.warnings),
      ...describe(
        [
          ...emptyListWarnings(listSources, config, policy),
          ...shortEntryWarnings(policy),
          ...reviewDeployment(policy, runtime),
        ],
        "warning",
      ),
    ];
    return {
      input,
      config,
      policy,
      geoip,
      warnings,
      refusalsOfServe: () =>
        config.geoip.files.length > 0 ? [] : describe(refusalsOfServe(policy), "warning"),
    };
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    throw new UserError(describe(error.problems, "error").join("\n"));
  }
}

function checkHooksExist(path: string): void {
  if (statSync(path, { throwIfNoEntry: false })?.isFile()) return;
  throw new ConfigError([{ path: ["hooks"], message: `there is no file ${path}` }]);
}

function refusalsOfServe(policy: Policy): ConfigProblem[] {
  try {
    reviewDeployment(policy, "serve");
    return [];
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return error.problems.map((problem) => ({ ...problem, hint: "On Cloudflare it works as written." }));
  }
}

export function parseToml(path: string, toml: string): Record<string, unknown> {
  try {
    return parse(toml);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const [cause = ""] = error.message.replace("Invalid TOML document: ", "").split("\n");
    const line = toml.split("\n")[error.line - 1] ?? "";
    const lines = [
      `${path}:${error.line}: error: this is not valid TOML: ${cause}.`,
      ...error.codeblock.trimEnd().split("\n"),
    ];
    if (/[“”‘’]/.test(line)) lines.push("Use straight quotes in place of the curly ones.");
    else if (/^\s*expression\s*=\s*"/.test(line))
      lines.push(
        "Put an expression in single quotes, so that its own quotes and backslashes stay as they are.",
      );
    throw new UserError(lines.join("\n    "));
  }
}

export function locateProblems(
  problems: readonly ConfigProblem[],
  label: string,
  file: string,
  toml: string,
  lists: ListSources = new Map(),
): string[] {
  if (problems.length === 0) return [];
  const lineOf = lineFinder(toml);
  const shown = problems.slice(0, MAX_SHOWN_PROBLEMS).map((problem) => {
    const [section, name, ...rest] = problem.path;
    const list = section === "lists" ? lists.get(String(name)) : undefined;
    const item = rest.find((key) => typeof key === "number");
    const where =
      list && item !== undefined ? `${list.file}:${list.lines[item]}` : `${file}:${lineOf(problem.path)}`;
    return `${where}: ${label}: ${describeProblem(problem)}`;
  });
  const more = problems.length - shown.length;
  return more > 0 ? [...shown, `${file}: and ${more} more.`] : shown;
}
