/** A value that is often ready at once. Promises are costly in a Worker, so a cache hit waits on none. */
export type Eventual<Value> = Value | Promise<Value>;
