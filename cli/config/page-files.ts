import { resolve } from "node:path";
import { PAGE_NAMES } from "../../worker/config/pages.ts";
import { ConfigError } from "../../worker/config/problems.ts";
import type { MerlonConfig } from "../../worker/config/schema.ts";
import { UserError } from "../command.ts";
import { readTextFile } from "../text.ts";

/** Puts the text of each page's file in its place. */
export function readPageFiles({ pages = {} }: MerlonConfig, folder: string): void {
  for (const name of PAGE_NAMES) {
    const page = pages[name];
    if (typeof page !== "object") continue;
    try {
      pages[name] = readTextFile(resolve(folder, page.file));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      throw new ConfigError([{ path: ["pages", name, "file"], message: error.message }]);
    }
  }
}
