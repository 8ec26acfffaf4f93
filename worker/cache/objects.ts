export { PurgeLog } from "./purge/log-object.ts";
