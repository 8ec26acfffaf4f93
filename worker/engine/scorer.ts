import type { Bindings, Wasm } from "../../wasm/pkg/engine.js";
import type { AttackScore, RequestFacts } from "../pipeline/facts.ts";
import type { ScoreFinding } from "../pipeline/report.ts";
import { ATTACKS, type Attack } from "./attacks.ts";
import { RequestWriter } from "./request-writer.ts";

export type ScoreClass = "attack" | "likely_attack" | "likely_clean" | "clean";

/** The owner's settings. Pass the same object each time: Wasm is told only when it changes. */
export interface ScorePolicy {
  /** Field names, with `*` for a wildcard. */
  readonly logOnly: readonly string[];
  /** The field names of each exception. */
  readonly exceptions: readonly (readonly string[])[];
}

export interface Verdict {
  /** Of the fields that are neither excepted nor log-only. */
  readonly score: AttackScore;
  /** The worst of those fields, if it reached the threshold. */
  readonly finding?: ScoreFinding | undefined;
  /** The worst log-only field, if it reached the threshold. */
  readonly logged?: ScoreFinding | undefined;
}

export interface ScoreCacheStats {
  hits: number;
  misses: number;
  /** From 0 to 1; 0 before the first look-up. */
  hitRatio: number;
  entries: number;
  bytes: number;
}

const FIRST_BUFFER_BYTES = 4096;
const MAX_UTF8_PER_UNIT = 3;
const CLEAN_SCORE = 99;
const ALL_CLEAN = Object.fromEntries(["score", ...ATTACKS].map((key) => [key, CLEAN_SCORE])) as AttackScore;
const CLEAN: Verdict = Object.freeze({ score: Object.freeze({ ...ALL_CLEAN }) });
const NO_BYTES = new Uint8Array();
const encoder = new TextEncoder();

/** Cloudflare's name for a range of scores. */
export function scoreClass(score: number): ScoreClass {
  if (score <= 20) return "attack";
  if (score <= 50) return "likely_attack";
  return score <= 80 ? "likely_clean" : "clean";
}

export class Scorer {
  readonly #memory: WebAssembly.Memory;
  readonly #wasm: Wasm.AttackScorer;
  readonly #writer: RequestWriter;
  #input: Uint8Array = NO_BYTES;
  #address = 0;
  #capacity = 0;
  #policy: ScorePolicy | undefined;

  constructor(wasm: Bindings, options: { cacheBytes: number }) {
    this.#memory = wasm.memory;
    this.#wasm = new wasm.AttackScorer(options.cacheBytes);
    this.#writer = RequestWriter.of(wasm);
  }

  /** Scores one decoded value, such as a parameter or a path. An attack comes with its reason. */
  scoreText(text: string): AttackScore & { class: ScoreClass; reason?: string } {
    const { written } = encoder.encodeInto(text, this.#buffer(text.length * MAX_UTF8_PER_UNIT));
    const reason = this.#wasm.scoreValue(written);
    const score = readScores(this.#buffer(0));
    return { ...score, class: scoreClass(score.score), ...(reason && { reason }) };
  }

  /**
   * `exceptions` are the positions in the policy of those that apply to this request. A score at or
   * under `threshold` is a finding.
   */
  scoreRequest(
    facts: RequestFacts,
    policy: ScorePolicy,
    exceptions: readonly number[],
    threshold: number,
  ): Verdict {
    if (policy !== this.#policy) this.#configure(policy);
    const input = this.#buffer(exceptions.length * 2);
    exceptions.forEach((position, at) => {
      input[at * 2] = position;
      input[at * 2 + 1] = position >> 8;
    });
    const lowest = this.#wasm.scoreRequest(this.#writer.holding(facts), exceptions.length, threshold);

    if (lowest === CLEAN_SCORE) return CLEAN;
    const score = readScores(this.#buffer(0));
    if (lowest > threshold) return { score };
    return { score, finding: this.#takeFinding(false), logged: this.#takeFinding(true) };
  }

  cacheStats(): ScoreCacheStats {
    const [hits = 0, misses = 0, entries = 0, bytes = 0] = this.#wasm.cacheStats();
    return { hits, misses, hitRatio: hits / Math.max(1, hits + misses), entries, bytes };
  }

  #configure(policy: ScorePolicy): void {
    const exceptions = policy.exceptions.map((fields) => fields.join(" "));
    this.#wasm.configure(policy.logOnly.join(" "), exceptions.join("\n"));
    // Not before, since a config may never score a request.
    if (!this.#policy) this.#writer.want(this, this.#wasm.inputs());
    this.#policy = policy;
  }

  #buffer(bytes: number): Uint8Array {
    // A Worker has no randomness at start-up, so the LRU's key waits for the first use.
    if (this.#capacity === 0) this.#wasm.seed(crypto.getRandomValues(new BigUint64Array(1))[0] ?? 0n);
    if (bytes >= this.#capacity) {
      this.#capacity = Math.max(FIRST_BUFFER_BYTES, bytes * 2);
      this.#address = this.#wasm.reserve(this.#capacity);
      this.#input = NO_BYTES;
    }
    // A view also goes empty when Wasm's memory grows.
    if (this.#input.length === 0)
      this.#input = new Uint8Array(this.#memory.buffer, this.#address, this.#capacity);
    return this.#input;
  }

  #takeFinding(logOnly: boolean): ScoreFinding | undefined {
    const [score, attack, reason = "", field, start, end, before, match = "", after = ""] =
      this.#wasm.takeFinding(logOnly);
    if (field === undefined) return undefined;
    return {
      score: Number(score),
      attack: attack as Attack,
      reason,
      field,
      span: [Number(start), Number(end)],
      ...(before !== undefined && { excerpt: { before, match, after } }),
    };
  }
}

function readScores(bytes: Uint8Array): AttackScore {
  const scores = { ...ALL_CLEAN };
  ATTACKS.forEach((attack, at) => {
    const score = bytes[at] ?? CLEAN_SCORE;
    if (score === CLEAN_SCORE) return;
    scores[attack] = score;
    scores.score = Math.min(scores.score, score);
  });
  return scores;
}
