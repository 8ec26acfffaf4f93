// Copies a request into Wasm once, for every program and the scorer. wasm/rules/src/request/wire.rs describes the format.
import type { Bindings, Wasm } from "../../wasm/pkg/engine.js";
import type { RequestFacts } from "../pipeline/facts.ts";
import { type Input, inputFrom } from "./request-inputs.ts";
import { RuleMemoryError } from "./rules-program.ts";

const encoder = new TextEncoder();
/** A UTF-16 unit is at most three bytes of UTF-8. */
const BYTES_A_UNIT = 3;
const FIRST_BYTES = 16_384;

const VERSION = 0;
const TEXT_END = 1;
const BODY_END = 2;
const UNDECODED_END = 3;
const MISSING = -1;
const NUMBER = -2;

const writers = new WeakMap<Bindings, RequestWriter>();

export class RequestWriter {
  readonly #wasm: Bindings;
  readonly #wire: Wasm.RequestWire;
  readonly #firstBound: number;
  /** What each reader has asked for. */
  readonly #wanted = new Map<object, readonly string[]>();
  #inputs: Input[] = [];
  #scoreInputs: Input[] = [];
  #readsBody = false;
  #readsResponse = false;
  /** Whose request the wire holds. Requests interleave at every await. */
  #facts: RequestFacts | undefined;
  /** The facts that can change, as they were when it was written. */
  readonly #seen: Pick<RequestFacts, "path" | "query" | "body" | "score" | "response"> = {
    path: "",
    query: "",
    body: undefined,
    score: undefined,
    response: undefined,
  };
  #version = 0;
  /** Both views go empty when Wasm's memory grows. */
  #bytes = new Uint8Array(0);
  #table = new Int32Array(0);

  /** An instance has one. */
  static of(wasm: Bindings): RequestWriter {
    const writer = writers.get(wasm) ?? new RequestWriter(wasm);
    writers.set(wasm, writer);
    return writer;
  }

  private constructor(wasm: Bindings) {
    this.#wasm = wasm;
    this.#wire = new wasm.RequestWire();
    this.#firstBound = wasm.RequestWire.firstBound();
  }

  /** Says what to write for a reader from now on. A field that no reader wants is not copied. */
  want(reader: object, inputs: readonly string[]): void {
    if (inputs.length > 0) this.#wanted.set(reader, inputs);
    else this.#wanted.delete(reader);
    this.#inputs = [...new Set([...this.#wanted.values()].flat())].map(inputFrom);
    this.#scoreInputs = this.#inputs.filter(({ source }) => source.startsWith("score:"));
    this.#readsBody = this.#inputs.some(({ source }) => source === "request:bodyBytes()");
    this.#readsResponse = this.#inputs.some(({ source }) => source.startsWith("response:"));
    this.#facts = undefined;
  }

  /** The wire, holding this request as it now stands. May throw a `RuleMemoryError`. */
  holding(facts: RequestFacts): Wasm.RequestWire {
    const seen = this.#seen;
    if (
      facts !== this.#facts ||
      facts.path !== seen.path ||
      facts.query !== seen.query ||
      facts.body !== seen.body ||
      (this.#readsResponse && facts.response !== seen.response)
    ) {
      this.#write(facts);
    } else if (facts.score !== seen.score && this.#scoreInputs.length > 0) this.#writeScore(facts);
    return this.#wire;
  }

  #write(facts: RequestFacts): void {
    this.#facts = undefined;
    if (this.#table.length === 0) this.#reserve(FIRST_BYTES, this.#firstBound + 1);
    const table = this.#table;
    let text = "";
    let last = this.#firstBound;
    const inputs = this.#inputs;
    for (let index = 0; index < inputs.length; index++) {
      const { slot, takesNumbers, read } = inputs[index] as Input;
      const reading = read(facts);
      table[slot + 1] = last;
      if (reading === undefined || reading === null) table[slot] = MISSING;
      else if (typeof reading === "object") {
        table[slot] = reading.length;
        for (let at = 0; at < reading.length; at++) {
          text += reading[at];
          table[++last] = text.length;
        }
      } else if (takesNumbers && typeof reading !== "string" && (+reading | 0) === +reading) {
        table[slot] = NUMBER;
        table[slot + 1] = +reading;
      } else {
        table[slot] = 1;
        text += reading;
        table[++last] = text.length;
      }
    }

    const body = this.#readsBody ? facts.body : undefined;
    const prefix = body?.prefix.length ?? 0;
    const undecoded = body?.undecoded?.length ?? 0;
    const needed = text.length * BYTES_A_UNIT + prefix + undecoded;
    if (needed > this.#bytes.length || last >= table.length) {
      this.#reserve(needed, last + 1);
      this.#write(facts);
      return;
    }
    const { written } = encoder.encodeInto(text, this.#bytes);
    if (body) this.#bytes.set(body.prefix, written);
    if (body?.undecoded) this.#bytes.set(body.undecoded, written + prefix);
    table[TEXT_END] = written;
    table[BODY_END] = written + prefix;
    table[UNDECODED_END] = written + prefix + undecoded;
    if (written !== text.length) this.#wire.countBytes(last + 1);
    this.#publish(facts);
  }

  /** Scores are small whole numbers, so the text stays as it is. */
  #writeScore(facts: RequestFacts): void {
    if (this.#table.length === 0) this.#reserve(0, 0);
    for (const { slot, read } of this.#scoreInputs) {
      const score = read(facts);
      this.#table[slot] = typeof score === "number" ? NUMBER : MISSING;
      this.#table[slot + 1] = Number(score);
    }
    this.#publish(facts);
  }

  #publish(facts: RequestFacts): void {
    const seen = this.#seen;
    ({ path: seen.path, query: seen.query, body: seen.body, score: seen.score } = facts);
    seen.response = facts.response;
    this.#facts = facts;
    this.#version = (this.#version + 1) | 0;
    this.#table[VERSION] = this.#version;
  }

  /** What the wire holds is kept unless it has to grow. */
  #reserve(bytes: number, words: number): void {
    // A Worker has no randomness at start-up.
    if (this.#version === 0) this.#wasm.seedSearch(crypto.getRandomValues(new Uint16Array(1))[0] ?? 0);
    const [bytesAt, length, tableAt, tableLength] = this.#wire.reserve(bytes, words);
    if (bytesAt === undefined) throw new RuleMemoryError();
    this.#bytes = new Uint8Array(this.#wasm.memory.buffer, bytesAt, length);
    this.#table = new Int32Array(this.#wasm.memory.buffer, tableAt, tableLength);
  }
}
