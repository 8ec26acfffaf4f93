// `merlon/components`: runs Managed Components at the edge. A Worker that does not import it holds none of it.

import { createHost } from "../components/host.ts";
import {
  type ComponentOptions,
  type HostOptions,
  readListings,
  readSettings,
} from "../components/options.ts";
import type { ComponentHost } from "../pipeline/hooks.ts";
import type { Env } from "../runtime.ts";

export type { ComponentEvent, OutgoingContext } from "../components/options.ts";
export type { ComponentHost, ComponentOptions, HostOptions };

/**
 * Hosts components under the names that they are listed by. It throws for a mistake in the list or the options.
 *
 * @example
 * export default {
 *   components: hostComponents({
 *     ga4: { component: ga4, settings: { tid: "G-1234" }, permissions: ["access_client_kv", "server_network_requests"] },
 *   }),
 * } satisfies Hooks;
 */
export function hostComponents<Bindings = Env>(
  components: Record<string, ComponentOptions<Bindings>>,
  options: HostOptions<Bindings> = {},
): ComponentHost {
  return createHost(readListings(components), readSettings(options));
}
