import { distance } from "fastest-levenshtein";

/** The candidate that a mistyped word most likely meant, if any is close. */
export function closest(word: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  // A swap of two letters costs 2, so even short words allow that much.
  let bestDistance = Math.max(2, Math.floor(word.length / 3)) + 1;
  for (const candidate of candidates) {
    const apart = distance(word.toLowerCase(), candidate.toLowerCase());
    if (apart < bestDistance && apart < word.length) [best, bestDistance] = [candidate, apart];
  }
  return best;
}

/** A sentence to follow an error about `word`: the near miss, or else what would be accepted. */
export function suggest(word: string, candidates: readonly string[]): string | undefined {
  const near = closest(word, candidates);
  if (near !== undefined) return `Did you mean "${near}"?`;
  if (candidates.length === 0 || candidates.length > 24) return undefined;
  return `Expected one of: ${candidates.join(", ")}.`;
}
