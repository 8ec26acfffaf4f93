// Rules evaluated against field values that the caller gives, with no request and nothing derived.
import type { Bindings, Wasm } from "../../wasm/pkg/engine.js";
import { describeFields } from "./rules-check.ts";
import { compileProgram, type Lists, Matches } from "./rules-program.ts";

/** A String is text, bytes or `{hex}`; an Int a number or bigint; an IP its text; a Map an object. */
export type FieldValue =
  | string
  | number
  | bigint
  | boolean
  | Uint8Array
  | readonly FieldValue[]
  | { readonly [key: string]: FieldValue };

/** A field that is left out, null or undefined is missing. */
export type FieldValues = Readonly<Record<string, FieldValue | null | undefined>>;

const encoder = new TextEncoder();

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function toBytes(value: unknown): Uint8Array | undefined {
  if (typeof value === "string") return encoder.encode(value);
  if (value instanceof Uint8Array) return value;
  const hex = isRecord(value) ? value.hex : undefined;
  if (typeof hex !== "string" || hex.length % 2 === 1 || /[^0-9a-f]/i.test(hex)) return undefined;
  return Uint8Array.from(hex.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
}

function toInt(value: unknown): bigint | undefined {
  const int = Number.isSafeInteger(value) ? BigInt(value as number) : value;
  return typeof int === "bigint" && BigInt.asIntN(64, int) === int ? int : undefined;
}

/** Puts a value on the engine's stack. False if it is not of that type. */
function push(engine: Wasm.RuleEngine, type: string, value: unknown): boolean {
  const [, collection, element = ""] = /^(Array|Map)<(.*)>$/.exec(type) ?? [];
  const bytes = type === "String" ? toBytes(value) : undefined;
  const int = type === "Int" ? toInt(value) : undefined;
  if (bytes) engine.pushString(bytes);
  else if (int !== undefined) engine.pushInt(int);
  else if (type === "Bool" && typeof value === "boolean") engine.pushBool(value);
  else if (type === "IP" && typeof value === "string") return engine.pushAddress(value);
  else if (collection === "Array" && Array.isArray(value)) {
    for (const each of value) if (!push(engine, element, each)) return false;
    engine.pushArray(value.length);
  } else if (collection === "Map" && isRecord(value)) {
    push(engine, "Array<String>", Object.keys(value));
    if (!push(engine, `Array<${element}>`, Object.values(value))) return false;
    engine.pushMap();
  } else return false;
  return true;
}

/**
 * ```ts
 * const ruleset = new Ruleset(wasm, ['http.host eq "a.example"', "ip.src in {192.0.2.0/24}"]);
 * ruleset.match({ "ip.src": "192.0.2.7" }); // [1]
 * ```
 */
export class Ruleset {
  readonly #matches: Matches;
  readonly #engine: Wasm.RuleEngine;
  readonly #types: ReadonlyMap<string, string>;

  /** Throws a `ProgramError` that lists every problem. */
  constructor(wasm: Bindings, expressions: readonly string[], lists: Lists = {}) {
    this.#matches = new Matches(wasm);
    this.#types = new Map(describeFields(wasm).map(({ name, type }) => [name, type]));
    this.#engine = compileProgram(wasm, { lists, groups: [expressions], values: [] });
  }

  /** The positions of all expressions that match. Throws a TypeError for an unknown or mistyped field. */
  match(fields: FieldValues): readonly number[] {
    this.#engine.clear();
    for (const [name, value] of Object.entries(fields)) {
      const type = this.#types.get(name);
      if (type === undefined) throw new TypeError(`unknown field ${JSON.stringify(name.slice(0, 80))}`);
      if (value === undefined || value === null) continue;
      if (!push(this.#engine, type, value))
        throw new TypeError(`the field "${name}" must be of type ${type}`);
      this.#engine.setField(name);
    }
    return this.#matches.at(this.#engine.runOnFields(0));
  }

  /** Gives the ruleset's Wasm memory back at once, rather than when it is collected. */
  free(): void {
    this.#engine.free();
  }
}
