/** Wraps a callback so that it never throws into the page. */
export function quietly<Arguments extends unknown[]>(
  work: (...values: Arguments) => void,
): (...values: Arguments) => void {
  return (...values) => {
    try {
      work(...values);
    } catch {
      // A lost measurement matters less than the page.
    }
  };
}
