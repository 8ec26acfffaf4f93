// Checks what the owner asks for, and turns it into records. Nothing is stored unless all of it is good.
import { ConfigError } from "../config/problems.ts";
import { suggest } from "../config/suggest.ts";
import type { Engine } from "../engine/engine.ts";
import { hashOfEntry, TOO_SHORT } from "../engine/similar.ts";
import { type Item, quote, readItem, type ValueKind } from "../lists/items.ts";
import type { Policy } from "../policy/snapshot.ts";
import { sha256, toHex } from "../util/bytes.ts";
import { canonicalRange } from "./ban-table.ts";
import { type Draft, keyOf } from "./records.ts";
import { type Compilable, compileLiveRules, describeFault, idTaken } from "./rules.ts";
import type { LiveState } from "./state.ts";
import type { RuleChange, Stamp } from "./wire.ts";

export class Refusal extends Error {
  readonly status: 400 | 404 | 409 | 503;

  constructor(message: string, status: Refusal["status"] = 400) {
    super(message);
    this.status = status;
  }
}

export type Terms = Pick<Stamp, "until" | "reason">;

export interface Proposal {
  put: Draft[];
  /** Those of `put` that only go back to the file, and so are stored by dropping the record with this id. */
  reverts?: Map<Draft, string>;
  warnings: string[];
}

// Each change to a rule compiles all the live ones in every isolate, within a request's time.
const MAX_RULE_TEXT = 8192;
const MAX_REGEX_BYTES = 128 * 1024;

/** The canonical form of an address or a CIDR block. */
export function bannable(written: string): string {
  const reading = canonicalRange(written);
  if ("fault" in reading) throw new Refusal(`address: ${reading.fault}.`);
  if (reading.range.includes(".."))
    throw new Refusal("address: write a range in CIDR form, such as 198.51.100.0/24.");
  return reading.range;
}

export function proposeEntries(
  { config, lists, engine }: Policy,
  state: LiveState,
  list: string,
  asked: { add: Item[]; remove: Item[] },
  terms: Terms,
): Proposal {
  const { values, redirects } = config.lists;
  const kind = Object.hasOwn(values, list) ? values[list]?.kind : undefined;
  if (!kind && !redirects.has(list))
    throw new Refusal(
      `The file declares no list ${quote(list)}. ${suggest(list, Object.keys(values)) ?? ""}`.trim(),
      404,
    );
  if (!kind || !lists?.has(list))
    throw new Refusal(`A list of the kind that "${list}" is can change only in the file.`);
  const [add, remove] = [
    itemsOf(engine, kind, asked.add, "add"),
    itemsOf(engine, kind, asked.remove, "remove"),
  ];
  if (add.size + remove.size === 0) throw new Refusal("Give at least one item, in `add` or `remove`.");
  const both = [...add].find((item) => remove.has(item));
  if (both !== undefined) throw new Refusal(`${quote(both)} is in both \`add\` and \`remove\`.`);

  const proposal: Required<Proposal> = { put: [], reverts: new Map(), warnings: [] };
  // A feed may gain or lose the item at its next refresh, so the owner's word is kept either way.
  const isFeed = config.lists.feeds.has(list);
  for (const item of [...add, ...remove]) {
    const listed = add.has(item);
    const draft: Draft = { kind: "entry", ...terms, list, item, listed };
    const isListed = lists.lists(list, item);
    if (!listed && !isListed && lists.covers(list, item))
      throw new Refusal(
        kind === "similar"
          ? `That is no entry of "${list}", but it is near one. Remove that one, whose hash \`merlon trace --json\` gives, or add a \`skip\` rule.`
          : `${quote(item)} is no entry of "${list}", but a wider entry covers it. Remove that one, or add a \`skip\` rule.`,
      );
    const earlier = state.records.get(keyOf(draft));
    const lastsLonger =
      earlier?.until !== undefined && earlier.until < (terms.until ?? Number.POSITIVE_INFINITY);
    if (isListed !== listed || lastsLonger || (isFeed && !earlier)) proposal.put.push(draft);
    else proposal.warnings.push(`${quote(item)} ${listed ? "is already" : "is not"} in "${list}".`);
    // Or a script that adds and removes entries would fill the log.
    if (earlier && isListed !== listed && lists.wasFilledWith(list, item) === listed)
      proposal.reverts.set(draft, earlier.id);
  }
  return proposal;
}

function itemsOf(engine: Engine, kind: ValueKind, written: Item[], key: string): Set<string> {
  const items = written.flatMap((each, index) => {
    const refuse = (fault: string) => new Refusal(`${key}[${index}]: ${fault}.`);
    if (String(each).includes("\0") || !String(each).isWellFormed()) throw refuse("this is not text");
    const reading =
      kind === "ip"
        ? canonicalRange(String(each))
        : readItem(kind, kind === "string" ? each : String(each).trim());
    if ("fault" in reading) throw refuse(reading.fault);
    if (kind === "similar") {
      // A message may name people, so only its hash is kept.
      const hash = engine.run(({ wasm }) => hashOfEntry(wasm, String(each)));
      if (!hash) throw refuse(`${quote(String(each))} ${TOO_SHORT}`);
      return hash;
    }
    return "range" in reading ? reading.range : reading.items.map(String);
  });
  return new Set(items);
}

/** A rule with no id is named after its text, so that sending it twice makes one rule. */
export async function named(rule: Record<string, unknown>): Promise<RuleChange["rule"]> {
  const id = rule.id ?? rule.ref ?? `live-${toHex((await sha256(JSON.stringify(rule))).subarray(0, 4))}`;
  return { ...rule, id } as RuleChange["rule"];
}

/** Compiles it alone, and holds what it would add to the live program to the caps. */
export function proposeCompilable(policy: Policy, state: LiveState, draft: Compilable): Proposal {
  const key = keyOf(draft);
  const textOf = (record: Draft) =>
    record.kind === "rule"
      ? JSON.stringify(record.rule)
      : record.kind === "exception"
        ? JSON.stringify(record.exception)
        : "";
  const earlier = state.records.get(key);
  if (draft.kind === "rule" && earlier && textOf(earlier) !== textOf(draft))
    throw new Refusal(`id: another live rule has the id ${quote(draft.rule.id)}. Undo that one first.`);
  if (draft.kind === "rule" && policy.ruleIds.has(draft.rule.id))
    throw new Refusal(describeFault({ path: [key, "id"], message: idTaken(draft.rule.id) }));
  if (draft.kind === "rule" && draft.rule.enabled === false)
    throw new Refusal("enabled: a live rule that is switched off would do nothing.");
  if (textOf(draft).length > MAX_RULE_TEXT)
    throw new Refusal("A live rule or exception may be 8 KB long at most. Move its values to a list.");

  const { rules: current } = state.at(Date.now());
  const { program, warnings } = compileAlone(policy, state, key, draft);
  const regexBytes = program.regexBytes() + (earlier ? 0 : (current?.program.regexBytes() ?? 0));
  program.retire();
  if (regexBytes > MAX_REGEX_BYTES)
    throw new Refusal(
      "The regexes of live rules may compile to 128 KB in all. Undo some, or put this one in the file.",
    );
  return { put: [draft], warnings: [...warnings.map(describeFault), ...aboutReach(draft)] };
}

function aboutReach(draft: Compilable): string[] {
  const isAlways = (expression = "true") => /^[\s(]*true[\s)]*$/.test(expression);
  if (draft.kind === "exception" && isAlways(draft.exception.expression))
    return [
      "This keeps the attack score off these fields on every request. Narrow it with an expression (--where).",
    ];
  if (draft.kind !== "rule" || draft.rule.ratelimit || draft.rule.action === "log") return [];
  return isAlways(draft.rule.expression)
    ? [`This ${draft.rule.action} rule matches every request to the site.`]
    : [];
}

function compileAlone(policy: Policy, state: LiveState, key: string, draft: Compilable) {
  const ids = state.at(Date.now()).rules?.rules.map(({ id }) => id);
  try {
    return compileLiveRules(policy, state.runtime, new Map([[key, draft]]), ids);
  } catch (error) {
    throw error instanceof ConfigError ? new Refusal(error.problems.map(describeFault).join("\n")) : error;
  }
}
