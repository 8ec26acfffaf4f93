// Runs a list of phases. This is the only error path, and the only code that knows when a phase must be waited for.

import type { Config } from "../config/schema.ts";
import { errorPage } from "../http/pages.ts";
import type { Eventual } from "../util/eventual.ts";
import { degraded, log, messageOf } from "../util/log.ts";
import { discard } from "../util/streams.ts";
import type { Answerer, Exchange } from "./exchange.ts";
import { HookError, hookFailure } from "./hooks.ts";

// biome-ignore lint/suspicious/noConfusingVoidType: a step that never answers returns nothing
type Outcome = Response | undefined | void;

/** Answers the request, or returns nothing to let it go on. */
export type RequestStep = (exchange: Exchange) => Eventual<Outcome>;
/** Edits the response, or returns another in its place. */
export type ResponseStep = (exchange: Exchange, response: Response) => Eventual<Outcome>;
/** Answers a request that every phase let through, with a response whose headers can be edited. */
export type Terminal = (exchange: Exchange) => Eventual<Response> | Handover;

/**
 * For a terminal that writes its own response, and cannot wait for a promise before it sends the headers.
 * The response's phases run inside its call of `answer`.
 */
export class Handover {
  readonly start: (answer: (response: Response) => void) => void;

  constructor(start: Handover["start"]) {
    this.start = start;
  }
}

export interface Phase<Step> extends Answerer {
  /** Undefined where the config or the host has no use for the phase, which then costs nothing. */
  readonly run: Step | undefined;
  /** Which requests it runs for. Default: all. */
  readonly when?: (exchange: Exchange) => boolean;
  /** Whether it runs rules or the score, so that `on_error` says what its failure means. */
  readonly engine?: true;
}

export interface Phases {
  /** They run until one answers. If none does, the terminal answers. */
  request: Phase<RequestStep>[];
  /** They run whoever answered. */
  response: Phase<ResponseStep>[];
}

/** Never throws. It returns a promise only if a phase did. */
export type Run = (exchange: Exchange, terminal: Terminal) => Eventual<Response>;

const TERMINAL: Phase<RequestStep> = { name: "terminal", answers: "site", run: () => {} };
const FAILURE: Answerer = { name: "failure" };

export function createRun({ request, response }: Phases, onError: Config["on_error"]): Run {
  const phases = [...request, TERMINAL, ...response].flatMap(({ name, answers, run, when, engine }) =>
    // One shape for all keeps the loop quick.
    run ? { name, answers, run: run as ResponseStep, when, engine } : [],
  );
  type Listed = (typeof phases)[number];
  const turn = phases.findIndex(({ name }) => name === TERMINAL.name);

  function advance(exchange: Exchange, terminal: Terminal, from: number): Eventual<Response> {
    let at = from;
    for (let phase = phases[at]; phase; phase = phases[at]) {
      try {
        const outcome =
          at === turn
            ? terminal(exchange)
            : phase.when?.(exchange) === false
              ? undefined
              : phase.run(exchange, exchange.response as Response);
        if (outcome instanceof Promise) return resume(exchange, terminal, at, outcome);
        if (outcome instanceof Handover) return handOver(exchange, terminal, outcome);
        at = outcome ? answer(exchange, at, phase, outcome) : at + 1;
      } catch (error) {
        at = recover(exchange, at, phase, error);
      }
    }
    return exchange.response as Response;
  }

  function resume(exchange: Exchange, terminal: Terminal, at: number, pending: Promise<Outcome>) {
    const phase = phases[at] as Listed;
    return pending.then(
      (outcome) => advance(exchange, terminal, outcome ? answer(exchange, at, phase, outcome) : at + 1),
      (error) => advance(exchange, terminal, recover(exchange, at, phase, error)),
    );
  }

  function handOver(exchange: Exchange, terminal: Terminal, { start }: Handover): Promise<Response> {
    const { promise, resolve } = Promise.withResolvers<Response>();
    start((response) => resolve(advance(exchange, terminal, answer(exchange, turn, TERMINAL, response))));
    return promise;
  }

  /** Returns the position to go on from. */
  function answer(exchange: Exchange, at: number, answerer: Answerer, response: Response): number {
    exchange.response = response;
    if (at <= turn || answerer === FAILURE) exchange.answeredBy = answerer;
    return Math.max(at, turn) + 1;
  }

  /** Returns the position to go on from. */
  function recover(exchange: Exchange, at: number, phase: Listed, error: unknown): number {
    if (phase.engine) degraded("engine", error);
    if (phase.engine && (exchange.mode !== "enforce" || onError === "allow")) {
      // A phase that even an unfiltered request needs, such as its route, gets one try on the new instance.
      const again = exchange.filtering && at < turn;
      exchange.filtering = false;
      return again ? at : at + 1;
    }
    // Nothing will read the body of a response that the failure replaces.
    discard(exchange.response?.body);
    return answer(exchange, at, FAILURE, failurePage(exchange, phase, error));
  }

  return (exchange, terminal) => advance(exchange, terminal, 0);
}

function failurePage(exchange: Exchange, phase: { name: string; engine?: true }, error: unknown): Response {
  const { facts } = exchange;
  if (phase.engine)
    return errorPage(facts, 503, "The firewall could not check this request. Please try again.");
  if (error instanceof HookError) return hookFailure(exchange, error);
  log("phase-failed", { phase: phase.name, cause: messageOf(error) });
  return errorPage(facts, 500, "Merlon could not answer. Its log has the cause.");
}
