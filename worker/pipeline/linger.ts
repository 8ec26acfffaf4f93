import { runtimeOf } from "../runtime.ts";
import { withDeadline } from "../util/deadline.ts";
import type { Exchange } from "./exchange.ts";

const LINGER_MS = 3000;

/** Whether the client is still sending a body that nothing will read. */
export function isLeftSending({ body, env }: Exchange): boolean {
  return body instanceof ReadableStream && !body.locked && !runtimeOf(env).drainsUploads;
}

/** workerd resets a connection with unread bytes, and the client would see that in place of the answer. */
export async function linger({ body }: Exchange): Promise<void> {
  const discarded = (body as ReadableStream).pipeTo(new WritableStream());
  await Promise.allSettled([withDeadline(discarded, LINGER_MS, "the client")]);
}
