// A config's list files. worker/lists/ knows their formats.
import { isAbsolute, join } from "node:path";
import { usesOfLists } from "../../worker/config/lists.ts";
import { checkShape } from "../../worker/config/parse.ts";
import { ConfigError, type ConfigProblem } from "../../worker/config/problems.ts";
import type { Config, MerlonConfig } from "../../worker/config/schema.ts";
import { withExpression } from "../../worker/engine/rules-check.ts";
import { hashOfEntry, TOO_SHORT } from "../../worker/engine/similar.ts";
import { quote } from "../../worker/lists/items.ts";
import { listsIn } from "../../worker/lists/kinds.ts";
import { type List, ListError, type ListOptions, readList } from "../../worker/lists/read.ts";
import type { Policy } from "../../worker/policy/snapshot.ts";
import { UserError } from "../command.ts";
import { printable } from "../printable.ts";
import { readTextFile } from "../text.ts";

export interface ListFile extends Omit<List, "warnings"> {
  file: string;
  /** Each starts with the file and line. */
  warnings: string[];
}

/** Puts each file's items in its place, and notes in `files` where they came from. */
export function readListFiles(
  input: Record<string, unknown>,
  folder: string,
  files: Map<string, ListFile>,
): MerlonConfig {
  const written = checkShape(input);
  const uses = usesOfLists(written);
  for (const [name, list] of Object.entries(written.lists)) {
    if (Array.isArray(list) || list.file === undefined) continue;
    const file = isAbsolute(list.file) ? list.file : join(folder, list.file);
    let text: string;
    try {
      text = readTextFile(file);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      throw new ConfigError([{ path: ["lists", name, "file"], message: error.message }]);
    }
    const read = listIn(file, text, name, { ...list, use: uses.get(name) });
    // The kind of a list that nothing pins down is found again from its items.
    const kind = list.kind ?? (uses.has(name) || read.kind !== "hostname" ? read.kind : undefined);
    (input.lists as Record<string, unknown>)[name] = {
      kind,
      items: read.items,
      ...(list.distance !== undefined && { distance: list.distance }),
    };
    files.set(name, read);
  }
  return input as MerlonConfig;
}

/** Throws a UserError that names the file and line. */
export function listIn(file: string, text: string, name: string, options: ListOptions): ListFile {
  const at = (line: number, label: string, message: string) =>
    printable(`${file}:${line}: ${label}: lists.${name}: ${message}${message.endsWith("?") ? "" : "."}`);
  try {
    const list = readList(text, options);
    return {
      ...list,
      file,
      warnings: list.warnings.map(({ line, message }) => at(line, "warning", message)),
    };
  } catch (error) {
    throw error instanceof ListError ? new UserError(at(error.line, "error", error.message)) : error;
  }
}

/** A failed download or a cleared sheet leaves a file with no entries, and `not ip.src in $office` then matches everyone. */
export function emptyListWarnings(
  files: ReadonlyMap<string, Pick<ListFile, "file" | "items">>,
  config: Config,
  policy: Policy,
): ConfigProblem[] {
  const empty = [...files].filter(([, { items }]) => items.length === 0);
  const lists = Object.fromEntries(
    Object.entries(config.lists.values).map(([name, { kind }]) => [name, kind]),
  );
  const options = { kind: "filter", lists, empty: empty.map(([name]) => name) } as const;

  return empty.flatMap(([name, { file }]) => {
    const cause = `${file} has no entries, so $${name} is empty and`;
    const readers = policy.sources.filter(
      ({ expression, repeated }) => !repeated && listsIn(expression).some(([named]) => named === name),
    );
    if (readers.length === 0) {
      const effect = config.lists.redirects.has(name) ? "redirects nothing" : "would match nothing";
      return [{ path: ["lists", name], message: `${cause} ${effect}` }];
    }
    return readers.map(({ expression, path }) => {
      const outcome = policy.engine.run(({ wasm }) =>
        withExpression(wasm, expression, options, (builder) => builder.lastWithout([])),
      );
      const rule =
        path[0] === "rules" && path[2] === "expression" ? config.rules[Number(path[1])] : undefined;
      const verb =
        rule && !("ratelimit" in rule && rule.ratelimit) && /block|challenge/.exec(rule.action)?.[0];
      return { path, message: `${cause} ${effectOf(outcome, verb || "match")}` };
    });
  });
}

/** The engine passes such entries over. */
export function shortEntryWarnings({ config, engine }: Policy): ConfigProblem[] {
  return Object.entries(config.lists.values).flatMap(([name, { kind, items }]) =>
    (kind === "similar" ? items.map(String) : []).flatMap((item, index) =>
      engine.run(({ wasm }) => hashOfEntry(wasm, item))
        ? []
        : { path: ["lists", name, index], message: `${quote(item)} matches nothing: it ${TOO_SHORT}` },
    ),
  );
}

function effectOf(outcome: string, verb: string): string {
  if (outcome === "always") return `this rule will ${verb} every request, from everyone`;
  if (outcome === "never") return `this rule will never ${verb} a request`;
  if (outcome === "wider")
    return `nobody is exempt: this rule will ${verb} every request that the rest of it matches`;
  return "that part of this rule will never match";
}
