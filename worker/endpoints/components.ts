import type { Config } from "../config/schema.ts";
import type { ComponentHost, CountEvent } from "../pipeline/hooks.ts";
import { newRoutes, type Routes } from "./routes.ts";

/** Hands its paths to the host that the owner's hooks bring. A third party's code never runs on the dashboard's origin. */
export function componentRoutes({ admin }: Config, host: ComponentHost, count: CountEvent): Routes {
  return newRoutes().on("ALL", ["/components.js", "/components/*"], async (c) => {
    const { exchange } = c.var;
    return (exchange.facts.host !== admin.host && (await host.fetch(exchange, count))) || c.notFound();
  });
}
