/** A value that is often ready at once. Promises are costly in a Worker, so a cache hit waits on none. */
export type Eventual<Value> = Value | Promise<Value>;

/** Like `then`, but it waits only for a promise. */
export function andThen<Value, Result>(
  value: Eventual<Value>,
  next: (value: Value) => Result,
): Eventual<Result> {
  return value instanceof Promise ? value.then(next) : next(value);
}
