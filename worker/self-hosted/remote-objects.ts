// Stands in for the namespaces whose objects are kept by another process.
import { OBJECT_BINDINGS } from "../storage/bindings.ts";
import { EDGE_OBJECTS, type ServeEnv } from "./wire.ts";

export type ObjectCall = [token: string, binding: string, name: string, method: string, args: unknown[]];

/** The same variables, with `getByName(name).method(...)` going to MERLON_OBJECTS, if that is bound. */
export function withRemoteObjects(env: ServeEnv): ServeEnv {
  const { MERLON_OBJECTS, ...rest } = env;
  const keeper = MERLON_OBJECTS as { call(...call: ObjectCall): Promise<unknown> } | undefined;
  if (!keeper) return env;
  const token = env.MERLON_CONTROL_TOKEN ?? "";
  const stub = (binding: string, name: string) =>
    new Proxy(
      {},
      {
        get: (_, method: string) =>
          method === "then"
            ? undefined
            : async (...args: unknown[]) => keeper.call(token, binding, name, method, args),
      },
    );
  const namespaces = Object.keys(OBJECT_BINDINGS)
    .filter((binding) => !EDGE_OBJECTS.includes(binding))
    .map((binding) => [binding, { getByName: (name: string) => stub(binding, name) }]);
  return { ...rest, ...Object.fromEntries(namespaces) };
}
