/** Does the work `passes` times over, and returns a digest of one pass's answers. */
export type Contender = (passes: number) => number;

const ROUND_MS = 12;

function time(contender: Contender, passes: number): { ms: number; answer: number } {
  const start = performance.now();
  const answer = contender(passes);
  return { ms: performance.now() - start, answer };
}

/** How many passes fill a round. Finding out also lets the JIT reach its top tier. */
function calibrate(contender: Contender): number {
  let passes = 1;
  const warmUntil = performance.now() + 4 * ROUND_MS;
  for (;;) {
    if (time(contender, passes).ms < ROUND_MS / 2) passes *= 2;
    else if (performance.now() > warmUntil) return passes;
  }
}

/**
 * Each contender's nanoseconds for one of a pass's `units`: the best of interleaved rounds.
 * Throws unless all give the same answers.
 */
export function race<Name extends string>(
  contenders: Record<Name, Contender>,
  units: number,
  rounds: number,
): Record<Name, number> {
  const entries = Object.entries<Contender>(contenders).map(([name, contender]) => {
    return { name, contender, passes: calibrate(contender), best: Number.POSITIVE_INFINITY };
  });
  const answers = new Set<number>();
  for (let round = 0; round < rounds; round++) {
    for (const entry of entries) {
      const { ms, answer } = time(entry.contender, entry.passes);
      answers.add(answer);
      entry.best = Math.min(entry.best, (ms * 1e6) / entry.passes / units);
    }
  }
  if (answers.size > 1) throw new Error(`${Object.keys(contenders).join(", ")} gave different answers`);
  return Object.fromEntries(entries.map(({ name, best }) => [name, best])) as Record<Name, number>;
}
