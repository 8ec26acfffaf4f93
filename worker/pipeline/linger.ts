import { unreadPart } from "../http/resumed-body.ts";
import { runtimeOf } from "../runtime.ts";
import { withDeadline } from "../util/deadline.ts";
import { discard } from "../util/streams.ts";
import type { Exchange } from "./exchange.ts";

const LINGER_MS = 3000;

/** Whether the client is still sending a body that nothing will read. */
export function isLeftSending({ body, env }: Exchange): boolean {
  return body !== null && !runtimeOf(env).drainsUploads && unreadPart(body) !== undefined;
}

/** workerd resets a connection with unread bytes, and the client would see that in place of the answer. */
export async function linger({ body, carrier }: Exchange): Promise<void> {
  // A second copy of the body would keep all that is drained.
  discard(carrier?.body);
  const discarded = unreadPart(body)?.pipeTo(new WritableStream());
  if (discarded) await Promise.allSettled([withDeadline(discarded, LINGER_MS, "the client")]);
}
