export { PurgeLog } from "./purge/log-object.ts";
export { UpperTier } from "./upper/tier-object.ts";
export { Topology } from "./upper/topology-object.ts";
