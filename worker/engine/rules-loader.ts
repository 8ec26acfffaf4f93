// Copies a request into the engine. wasm/rules/src/request/wire.rs describes the format.
import type { Bindings, Wasm } from "../../wasm/pkg/engine.js";
import type { RequestFacts } from "../pipeline/facts.ts";
import { type Input, inputFrom, type Reading } from "./rules-inputs.ts";
import { RuleMemoryError } from "./rules-program.ts";

const encoder = new TextEncoder();
/** A UTF-16 unit is at most three bytes of UTF-8. */
const BYTES_A_UNIT = 3;
const SMALLEST_BUFFER = 16_384;

const MISSING = "\r";

const withoutBreaks = (value: unknown) => String(value).replace(/[\r\n]/g, encodeURIComponent);

function toLine(reading: Reading, toText?: (value: unknown) => string): string {
  if (reading === undefined || reading === null) return MISSING;
  if (typeof reading !== "object") return toText ? toText(reading) : `${reading}`;
  return reading.length === 0 ? "" : `${(toText ? reading.map(toText) : reading).join("\r")}\r`;
}

export class RequestLoader {
  readonly #wasm: Bindings;
  readonly #engine: Wasm.RuleEngine;
  readonly #inputs: Input[];
  /** One for each input, and an empty one so that joining ends the last. */
  readonly #lines: string[];
  readonly #readsBody: boolean;
  /** Whose lines these are. Requests interleave at every await. */
  #facts: RequestFacts | undefined;
  /** The facts that can change, as they were when those lines were read. */
  readonly #seen: Partial<Pick<RequestFacts, "path" | "query" | "body" | "score" | "response">> = {};
  /** Whether the engine holds those lines. */
  #loaded = false;
  #view = new Uint8Array(0);

  constructor(wasm: Bindings, engine: Wasm.RuleEngine) {
    const sources = engine.inputs();
    this.#wasm = wasm;
    this.#engine = engine;
    this.#inputs = sources.map(inputFrom);
    this.#lines = [...sources, ""].map(() => "");
    this.#readsBody = sources.includes("progress:bodyBytes()");
  }

  /** Makes the engine hold this request, unless it already does. */
  load(facts: RequestFacts): void {
    if (facts !== this.#facts) this.#read(facts, true);
    else if (this.#hasChanged(facts)) this.#read(facts, false);
    if (this.#loaded || this.#write(facts)) return;
    // There were too many lines. Only a request made up for a trace or a replay can hold a line break.
    this.#read(facts, true, withoutBreaks);
    this.#write(facts);
  }

  #hasChanged({ path, query, body, score, response }: RequestFacts): boolean {
    const seen = this.#seen;
    return (
      path !== seen.path ||
      query !== seen.query ||
      body !== seen.body ||
      score !== seen.score ||
      response !== seen.response
    );
  }

  #read(facts: RequestFacts, all: boolean, toText?: (value: unknown) => string): void {
    const seen = this.#seen;
    this.#facts = undefined;
    if (all || (this.#readsBody && facts.body !== seen.body)) this.#loaded = false;
    let at = 0;
    for (const { read, fixed } of this.#inputs) {
      if (all || !fixed) {
        const line = toLine(read(facts), toText);
        this.#loaded &&= line === this.#lines[at];
        this.#lines[at] = line;
      }
      at++;
    }
    this.#facts = facts;
    ({ path: seen.path, query: seen.query, body: seen.body, score: seen.score } = facts);
    seen.response = facts.response;
  }

  #write(facts: RequestFacts): boolean {
    const text = this.#lines.join("\n");
    const body = this.#readsBody ? facts.body?.prefix : undefined;
    const view = this.#buffer(text.length * BYTES_A_UNIT + (body?.length ?? 0));
    const { written } = encoder.encodeInto(text, view);
    if (body) view.set(body, written);
    this.#loaded = this.#engine.load(written, body?.length ?? 0);
    return this.#loaded;
  }

  #buffer(needed: number): Uint8Array {
    const length = Math.max(needed, SMALLEST_BUFFER);
    const address = this.#engine.buffer(length);
    if (address === 0) throw new RuleMemoryError();
    // A view goes empty when Wasm memory grows.
    if (this.#view.length < length || this.#view.byteOffset !== address) {
      this.#view = new Uint8Array(this.#wasm.memory.buffer, address, length);
    }
    return this.#view;
  }
}
