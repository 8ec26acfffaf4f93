import type { FixedOrComputed } from "../config/actions.ts";
import { PHASES, rulesOf } from "../config/rules.ts";
import type { Config } from "../config/schema.ts";
import { secretValue } from "../config/secrets.ts";
import type { HeaderEdit } from "../http/header-edits.ts";
import { escapeUnprintable, normalisePath, normaliseQuery } from "../http/url.ts";
import { type Exchange, NONE } from "../pipeline/exchange.ts";
import { type Program, sourceOf } from "../pipeline/program.ts";
import { noteMatch } from "../pipeline/report.ts";
import type { RequestStep } from "../pipeline/runner.ts";

/** Rewrites the exchange's path and query. Every rule sees the URL as it was, and the last match wins. */
export function compileUrlRewrites(config: Config, program: Program): RequestStep | undefined {
  const entries = rulesOf(config.rules, PHASES.rewriteUrl, "rewrite").map((rule) => {
    const part = (name: "path" | "query") => {
      const written = rule.action_parameters.uri?.[name];
      return (
        written && program.text(written, [...rule.path, "action_parameters", "uri", name], "before-score")
      );
    };
    return { rule, path: part("path"), query: part("query") };
  });
  const matches = program.filters(entries, ({ rule }) => sourceOf(rule, "before-score"));
  if (entries.length === 0) return undefined;

  return (exchange) => {
    const { facts } = exchange;
    let path: string | undefined;
    let query: string | undefined;
    for (const entry of matches(facts)) {
      noteMatch(exchange.report, entry.rule);
      path = entry.path?.(facts) ?? path;
      query = entry.query?.(facts) ?? query;
    }
    if (path !== undefined)
      facts.path = normalisePath(path.startsWith("/") ? path : `/${path}`, config.merge_slashes);
    if (query !== undefined) {
      exchange.query = escapeUnprintable(query).replaceAll("#", "%23");
      facts.query = normaliseQuery(exchange.query);
    }
  };
}

type HeaderPhase = typeof PHASES.requestHeaders | typeof PHASES.responseHeaders;
export type HeaderRewrites = (exchange: Exchange) => readonly HeaderEdit[];

export function compileHeaderRewrites(
  config: Config,
  program: Program,
  phase: HeaderPhase,
): HeaderRewrites | undefined {
  const moment = phase === PHASES.responseHeaders ? "response" : "request";
  const entries = rulesOf(config.rules, phase, "rewrite").map((rule) => ({
    rule,
    edits: Object.entries(rule.action_parameters.headers ?? {}).map(([name, edit]) => {
      const value = program.text(edit, [...rule.path, "action_parameters", "headers", name], moment);
      const { secret } = edit;
      const read = (exchange: Exchange) =>
        secret ? secretValue(exchange.env, secret) : value(exchange.facts);
      return compileEdit(name.toLowerCase(), edit, read);
    }),
  }));
  const matches = program.filters(entries, ({ rule }) => sourceOf(rule, moment));
  if (entries.length === 0) return undefined;

  return (exchange) => {
    const { facts, report } = exchange;
    const matched = matches(facts);
    if (matched.length === 0) return NONE;
    for (const { rule } of matched) noteMatch(report, rule);
    return matched.flatMap(({ edits }) => edits.flatMap((edit) => edit(exchange) ?? []));
  };
}

function compileEdit(
  name: string,
  { operation, expression }: FixedOrComputed & Pick<HeaderEdit, "operation">,
  compute: (exchange: Exchange) => string | undefined,
): (exchange: Exchange) => HeaderEdit | undefined {
  const removal: HeaderEdit = { operation: "remove", name };
  if (operation === "remove") return () => removal;
  return (exchange) => {
    const value = compute(exchange);
    // With nothing to set, the header goes; otherwise the client's own would pass for ours.
    if (value === undefined || (value === "" && expression !== undefined))
      return operation === "set" ? removal : undefined;
    return { operation, name, value: value.replace(/[^\x20-\x7e]+/g, escapeUnprintable) };
  };
}
