import type { MiddlewareHost } from "../worker/exports/middleware.ts";
import module from "./engine-module.ts";

/** Node sees no `request.cf`, and no header there is out of the client's hands. */
export const NODE: MiddlewareHost = { module, runtime: "node", variables: process.env };
