import { OBJECT_BINDINGS } from "../worker/storage/bindings.ts";

const RESERVED = new Set(["ASSETS", "IMAGES", "ANALYTICS_ENGINE", ...Object.keys(OBJECT_BINDINGS)]);
/** What `merlon serve` binds itself, whatever the environment holds. */
const SET_BY_SERVE = /^MERLON_(RUNTIME|CONFIG|SERVE|OBJECTS|GEOIP_\d+)$/;

/** The environment as hooks get it in `context.env`: all but Merlon's own names, and workerd's. */
export function ownersVariables(): Record<string, string | undefined> {
  const isOwners = (name: string) => /^(?!MERLON_|WORKERD_)\w+$/.test(name) && !RESERVED.has(name);
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => isOwners(name)));
}

/** The names of Merlon's own variables that are set, such as MERLON_MODE and the tokens. */
export function merlonVariables(): string[] {
  return Object.keys(process.env).filter((name) => /^MERLON_\w+$/.test(name) && !SET_BY_SERVE.test(name));
}
