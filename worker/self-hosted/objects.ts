// The Worker of the process that keeps the Durable Objects. It outlives reloads, and it alone opens their files.
import { WorkerEntrypoint } from "cloudflare:workers";
import { runtimeOf } from "../runtime.ts";
import type { ObjectCall } from "./remote-objects.ts";
import type { ServeEnv } from "./wire.ts";

export * from "../objects.ts";

type Namespace = { getByName(name: string): Record<string, (...args: unknown[]) => Promise<unknown>> };

export default class extends WorkerEntrypoint<ServeEnv> {
  async call(...[token, binding, name, method, args]: ObjectCall): Promise<unknown> {
    if (!token || token !== this.env.MERLON_CONTROL_TOKEN) throw new Error("the control token is wrong");
    const send = () => (this.env[binding] as Namespace).getByName(name)[method]?.(...args);
    try {
      return await send();
    } catch (error) {
      // In a cluster, the first call to an object that has moved to another instance may fail.
      if (runtimeOf(this.env).singleIsolate || !(error as { retryable?: boolean }).retryable) throw error;
      return send();
    }
  }
}
