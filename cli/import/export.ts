// Finds the rules and lists in what Cloudflare's API or Terraform wrote, however it was saved.
import { parse as parsePath } from "node:path";
import { messageOf } from "../../worker/util/log.ts";
import { UserError } from "../command.ts";
import { streamValues } from "../json-stream.ts";
import { asArray, asObject, asText, isObject, type JsonObject } from "../loose-json.ts";
import { printable } from "../printable.ts";
import type { Drafted } from "./imported.ts";
import { type LegacyProduct, productOf } from "./legacy.ts";
import { fromTerraform, isTerraform } from "./terraform.ts";

export interface Ruleset {
  id: string | undefined;
  /** What to call it in a message. */
  name: string;
  kind: string | undefined;
  phase: string | undefined;
  /** Undefined where the export has no `rules`, as in the list of all rulesets. */
  rules: JsonObject[] | undefined;
  /** For a ruleset that stands for an older product: where each rule came from. */
  drafts?: Map<JsonObject, Drafted>;
}

const MAX_DEPTH = 64;

/** Records of a product that is older than rulesets. */
export interface LegacyRecords {
  product: LegacyProduct;
  records: JsonObject[];
}

/** A list's items, as a list file would hold them. */
export interface ExportedList {
  list: string;
  text: string;
  /** Set where the items are a file of their own, which the config can name. */
  file?: string;
}

/** Something that the user should know, though no one rule is at fault. */
export interface Notice {
  notice: string;
}

export type Exported = Ruleset | LegacyRecords | ExportedList | Notice;

const HCL = /^\s*(?:resource|module|provider|terraform|locals|variable|data)\b[^\n=]*\{/m;
const SHOW =
  "Run `terraform show -json > state.json` in its folder, and import that. For rules that are not applied yet, run `terraform plan -out plan`, then `terraform show -json plan`.";

/** `zone` picks one from a Terraform state that has several. */
export async function rulesetsIn(file: string, text: string, zone?: string): Promise<Exported[]> {
  const fail = (cause: string) => new UserError(printable(`${file}: ${cause}`));
  if (text.trim() === "") throw fail("it is empty.");
  if (!/^\s*[{[]/.test(text) && (HCL.test(text) || /\.(?:tf|hcl)$/.test(file)))
    throw fail(`this is Terraform's own language, HCL, which only Terraform can evaluate. ${SHOW}`);
  const name = listNameOf(file);
  if (/\.(?:csv|txt)$/i.test(file) && !/^\s*[{[]/.test(text))
    throw fail(`this is not JSON. If it holds a list's items, give it as --list ${name}=${file}.`);

  function findInArray(values: unknown[]): Exported[] {
    const [first] = values;
    const product = productOf(first);
    if (product) return [{ product, records: values.map(asObject) }];
    if (isListItem(first)) return [{ list: name, text, ...(file !== STANDARD_INPUT && { file }) }];
    return values.some(isRule) ? [rulesetOf({ rules: values })] : values.flatMap(find);
  }

  function find(value: unknown): Exported[] {
    if (Array.isArray(value)) return findInArray(value);
    if (productOf(value) || isRule(value)) return findInArray([value]);
    const object = asObject(value);
    if (object.success === false) {
      const messages = asArray(object.errors).flatMap((error) => asText(asObject(error).message) ?? []);
      throw fail(`this is an error from Cloudflare's API, not a ruleset: ${messages.join("; ")}`);
    }
    if ("result" in object) return [...find(object.result), ...pageNotice(file, object)];
    if (Array.isArray(object.rules) || (object.rules === undefined && "phase" in object))
      return [rulesetOf(object)];
    if (asText(object.name) && LIST_KINDS.includes(String(object.kind))) {
      const list = String(object.name);
      if (Array.isArray(object.items)) return [{ list, text: JSON.stringify(object.items) }];
      const source = `/accounts/ACCOUNT_ID/rules/lists/${asText(object.id) ?? "LIST_ID"}/items`;
      return [
        {
          notice: `${file} names the list $${list}, but not its items. Fetch ${source}, and give --list ${list}=FILE.`,
        },
      ];
    }
    if (isObject(object.resource)) throw fail(`this is Terraform's configuration, not its state. ${SHOW}`);
    throw fail("expected a ruleset: a JSON object with `phase` and a list of `rules`, or an array of those.");
  }

  return (await parseDocuments(file, text)).flatMap((written) => {
    const document = withoutNulls(written, 0, fail);
    return isTerraform(document) ? fromTerraform(document, zone, fail).flatMap(find) : find(document);
  });
}

export const STANDARD_INPUT = "standard input";
const LIST_KINDS = ["ip", "asn", "hostname", "redirect"];

/** A list's items do not say whose they are, so their file's name has to. */
const listNameOf = (file: string) =>
  parsePath(file)
    .name.toLowerCase()
    .replace(/[^a-z\d_]/g, "_");
const isListItem = (value: unknown) =>
  isObject(value) && !isRule(value) && LIST_KINDS.some((kind) => kind in value);

function pageNotice(file: string, { result_info: info }: JsonObject): Notice[] {
  const { page = 1, total_pages: pages } = asObject(info);
  return Number(pages) > 1
    ? [{ notice: `${file} holds page ${page} of ${pages}. Import all of them together.` }]
    : [];
}

const isRule = (value: unknown) => isObject(value) && ("expression" in value || "action" in value);

function rulesetOf({ id, name, kind, phase, rules }: JsonObject): Ruleset {
  return {
    id: asText(id),
    name: asText(name) ?? asText(id) ?? "unnamed",
    kind: asText(kind),
    phase: asText(phase),
    rules: Array.isArray(rules) ? rules.map(asObject) : undefined,
  };
}

/** TOML has no null, and some exporters write one for every key that is not set. */
function withoutNulls(value: unknown, depth: number, fail: (cause: string) => Error): unknown {
  if (depth > MAX_DEPTH) throw fail(`it nests more than ${MAX_DEPTH} deep, which no ruleset does.`);
  const clean = (inner: unknown) => withoutNulls(inner, depth + 1, fail);
  if (Array.isArray(value)) return value.filter((item) => item !== null).map(clean);
  if (!isObject(value)) return typeof value === "string" ? value.toWellFormed() : value;
  const pairs = Object.entries(value).filter(([, inner]) => inner !== null);
  return Object.fromEntries(pairs.map(([key, inner]) => [key.toWellFormed(), clean(inner)]));
}

/** A shell loop over the phases leaves several documents in one file. */
async function parseDocuments(file: string, text: string): Promise<unknown[]> {
  try {
    return [JSON.parse(text)];
  } catch (error) {
    const documents = await Array.fromAsync(streamValues([text], "$")).catch(() => undefined);
    if (documents?.length) return documents;
    const cause = messageOf(error);
    const position = /at position (\d+)/.exec(cause)?.[1];
    const line = position === undefined ? "" : `:${text.slice(0, Number(position)).split("\n").length}`;
    throw new UserError(printable(`${file}${line}: this is not valid JSON: ${cause}`));
  }
}
