import { OBJECT_BINDINGS } from "../worker/storage/bindings.ts";

const RESERVED = new Set(["ASSETS", "IMAGES", ...Object.keys(OBJECT_BINDINGS)]);

/** The environment as hooks get it in `context.env`: all but the names that Merlon binds itself. */
export function ownersVariables(): Record<string, string | undefined> {
  const isOwners = (name: string) => /^\w+$/.test(name) && !name.startsWith("MERLON_") && !RESERVED.has(name);
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => isOwners(name)));
}
