// Rules that compile, but would not do what they say where this config is to run.
import { BOT_FIELDS } from "../config/bots.ts";
import {
  deploymentOf,
  headerWarnings,
  type MissingFields,
  missingFields,
  missingInValue,
} from "../config/missing-fields.ts";
import { ConfigError, type ConfigProblem, describeProblem } from "../config/problems.ts";
import { PHASES, type Rule } from "../config/rules.ts";
import type { Config } from "../config/schema.ts";
import { UNDER_ATTACK_RULE } from "../firewall/guards.ts";
import { escapeUnprintable } from "../http/url.ts";
import type { Source } from "../pipeline/program.ts";
import { log } from "../util/log.ts";
import type { Policy } from "./snapshot.ts";

export type Runtime = "cloudflare" | "serve";

const VERIFY = 'Merlon can verify bots itself, with verify = ["search"] under [bots].';
const ACKNOWLEDGE = "If that is what you want, add `acknowledge_missing_fields = true` to the rule.";

/** Returns the warnings. Throws a ConfigError for a rule that would turn away visitors whom it was not written for. */
export function reviewDeployment(
  policy: Pick<Policy, "config" | "engine" | "sources" | "values">,
  runtime: Runtime,
): ConfigProblem[] {
  const { config } = policy;
  const lists = Object.fromEntries(
    Object.entries(config.lists.values).map(([name, { kind }]) => [name, kind]),
  );
  const plain = policy.engine.run(({ wasm }) => deploymentOf(wasm, runtime, config.platform.bot_management));
  // With no bots named, `[bots]` has only Cloudflare's word to go by.
  const verifiesBots = config.bots && (config.bots.length > 0 || runtime === "cloudflare");
  const supplied: string[] = [...config.geoip.fields, ...(verifiesBots ? BOT_FIELDS : [])];
  const absent = plain.absent.filter((field) => !supplied.includes(field));
  const deployment = { ...plain, absent };
  const errors: ConfigProblem[] = [];
  const warnings = [
    ...idleSkips(config),
    ...lateSkips(config),
    ...policy.sources.flatMap(unencodedPath),
    ...headerWarnings([...policy.sources, ...policy.values], runtime),
  ];
  function note({ path, acknowledged }: Source, missing: MissingFields | undefined): void {
    if (missing?.severity === "error" && !acknowledged)
      errors.push({
        path,
        message: missing.message,
        hint: missing.fields.every((field) => BOT_FIELDS.includes(field))
          ? `${ACKNOWLEDGE} ${VERIFY}`
          : ACKNOWLEDGE,
      });
    else if (missing) warnings.push({ path, message: missing.message });
  }
  for (const source of policy.sources.filter(({ repeated }) => !repeated)) {
    const rule = { expression: source.expression, lists, blocks: source.stops === true };
    note(
      source,
      policy.engine.run(({ wasm }) => missingFields(wasm, rule, deployment)),
    );
  }
  for (const source of policy.values)
    note(source, missingInValue(source.fields ?? [], source.stops === true, deployment));
  if (errors.length > 0) throw new ConfigError(errors);
  return warnings;
}

/** For a config that may never have met `merlon check`. */
export function warnAboutDeployment(policy: Policy, host: "cloudflare" | "node" = "cloudflare"): void {
  // Node lacks the same fields as `merlon serve`.
  for (const warning of reviewDeployment(policy, host === "node" ? "serve" : host))
    log("config-warning", { cause: describeProblem(warning) });
}

function idleSkips({ rules }: Config): ConfigProblem[] {
  return rules
    .filter((rule) => rule.enabled && rule.action === "skip" && rule.action_parameters.products.length > 0)
    .map(({ path }) => ({
      path: [...path, "action_parameters", "products"],
      message: "Merlon has none of these older products, so naming them skips nothing",
      hint: 'To skip the managed rules and the attack score, write phases = ["http_request_firewall_managed"].',
    }));
}

function lateSkips({ rules }: Config): ConfigProblem[] {
  const phases = Object.values(PHASES);
  const places = new Map<string, [Rule["phase"], number]>([
    [UNDER_ATTACK_RULE, [PHASES.custom, rules.length]],
  ]);
  for (const [index, { id, phase, enabled }] of rules.entries()) if (enabled) places.set(id, [phase, index]);
  return rules.flatMap((skip, position) => {
    if (!skip.enabled || skip.action !== "skip") return [];
    return Object.entries(skip.action_parameters.rules).flatMap(([ruleset, ids]) =>
      ids.flatMap((id) => {
        const [phase, index] = places.get(id) ?? [skip.phase, position];
        if ((phases.indexOf(phase) - phases.indexOf(skip.phase) || index - position) >= 0) return [];
        return {
          path: [...skip.path, "action_parameters", "rules", ruleset],
          message: `the rule "${id}" runs before this one, so it is not skipped`,
          hint:
            phase === skip.phase ? `Move this rule above "${id}".` : `It is in an earlier phase, ${phase}.`,
        };
      }),
    );
  });
}

const PATH_AGAINST_UNENCODED =
  /(?<!raw\.|url_decode\()http\.request\.uri\.path\)?\s*(?:,|[a-z =!]{2,15}\{?)\s*"([!#-~]*[^!-~][^"]*)"/;

function unencodedPath({ expression, path, repeated }: Source): ConfigProblem[] {
  const [test = "", text] = (!repeated && PATH_AGAINST_UNENCODED.exec(expression)) || [];
  if (text === undefined || test.includes("matches")) return [];
  const message = `a path is percent-encoded, so it never holds "${text}"`;
  return [
    {
      path,
      message,
      hint: `Write "${escapeUnprintable(text)}", or compare url_decode(http.request.uri.path).`,
    },
  ];
}
