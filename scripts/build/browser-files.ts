import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { extname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { ROOT } from "../toolchain/shell.mjs";
import { writeAtomically } from "./bundle.ts";

const TYPES: Record<string, string> = {
  ".js": "text/javascript",
  ".css": "text/css",
  ".html": "text/html",
  ".json": "application/json",
  ".svg": "image/svg+xml",
};

/** Each recipe in browser/ becomes a module of the same name in generated/, which the Worker imports. */
export async function buildBrowserFiles(): Promise<void> {
  const recipes = join(import.meta.dirname, "browser");
  for (const recipe of readdirSync(recipes)) {
    const { files: make, isPacked } = await import(join(recipes, recipe));
    const bodies: Record<string, string> = await make();
    const files = Object.entries(bodies).map(([name, body]) => {
      const hash = createHash("sha256").update(body).digest("hex").slice(0, 16);
      const content = isPacked ? { gzip: gzipSync(body, { level: 9 }).toString("base64") } : { body };
      return [name, { ...content, type: `${TYPES[extname(name)]}; charset=utf-8`, hash }];
    });
    writeAtomically(
      join(ROOT, "generated", recipe),
      `export const files = ${JSON.stringify(Object.fromEntries(files))};\n`,
    );
  }
}
