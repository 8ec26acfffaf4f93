/** Seeded draws from the distributions that real traffic roughly follows. */
export function seeded(seed: number) {
  let state = seed;
  function uniform(): number {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  }
  const normal = () => Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform());
  return {
    uniform,
    normal,
    logNormal: (median: number, spread: number) => median * Math.exp(spread * normal()),
    /** From 0 to `size` - 1, with a chance that falls as 1 / rank. */
    zipf: (size: number) => Math.floor((size + 1) ** uniform()) - 1,
  };
}

export type Random = ReturnType<typeof seeded>;
