/** Settles as `work` does, unless the signal fires first. */
export function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
    if (signal.aborted) abort();
  });
}

export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout>;
  const elapsed = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  return unlessAborted(elapsed, signal).finally(() => clearTimeout(timer));
}

/** Runs `work` with a signal that fires when the parent's does, after `ms`, and when the work ends. */
export async function within<Value>(
  ms: number,
  parent: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  const controller = new AbortController();
  const late = new Error(`it did not finish within ${Math.round(ms / 100) / 10} s`);
  const timer = setTimeout(() => controller.abort(late), ms);
  const cancel = () => controller.abort(parent?.reason);
  parent?.addEventListener("abort", cancel);
  if (parent?.aborted) cancel();
  try {
    return await unlessAborted(work(controller.signal), controller.signal);
  } finally {
    clearTimeout(timer);
    parent?.removeEventListener("abort", cancel);
    controller.abort();
  }
}
