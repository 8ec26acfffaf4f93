const MAX_REMEMBERED = 128;
const MAX_TEXT_LENGTH = 256;

/** Remembers a parser's results, for headers of which a site sees only a few spellings. */
export function memoised<Result>(parse: (text: string) => Result): (text: string) => Result {
  const results = new Map<string, Result>();
  return (text) => {
    const known = results.get(text);
    if (known !== undefined) return known;
    const result = parse(text);
    if (results.size >= MAX_REMEMBERED) results.clear();
    if (text.length <= MAX_TEXT_LENGTH) results.set(text, result);
    return result;
  };
}

/** Makes something of a module when it is first asked for. It keeps no promise, since requests must not wait on each other's. */
export function loadedOnce<Module, Made>(
  load: () => Promise<Module>,
  make: (module: Module) => Made,
): () => Promise<Made> {
  let made: Made | undefined;
  return async () => made ?? load().then((module) => (made ??= make(module)));
}

/** For a pattern with large Unicode classes. As a literal, it would cost each new isolate a millisecond just to be read. */
export function lazyPattern(source: string, flags: string): () => RegExp {
  let pattern: RegExp | undefined;
  return () => (pattern ??= new RegExp(source, flags));
}
