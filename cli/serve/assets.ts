import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { UserError } from "../command.ts";
import { parseToml } from "../config/load.ts";
import { readTextFile } from "../text.ts";
import { type Additions, COMPATIBILITY_DATE, quoted } from "./capnp.ts";

interface WranglerAssets {
  directory?: string;
  html_handling?: string;
  not_found_handling?: string;
  base_path?: string;
}

/** The static assets that wrangler would deploy with this config, served as Cloudflare would serve them. */
export function siteAssets(configPath: string, note: (path: string) => void): Additions {
  const wranglerPath = join(dirname(configPath), "wrangler.toml");
  const contentOf = (path: string) => {
    note(path);
    return existsSync(path) ? readTextFile(path) : undefined;
  };
  const wrangler = parseToml(wranglerPath, contentOf(wranglerPath) ?? "");
  // In a clone, wrangler bundles the demo shop into the Worker.
  const demo = wrangler.main === "worker/demo.ts" ? { directory: "examples/shop" } : {};
  const { directory, html_handling, not_found_handling, base_path } = (wrangler.assets ??
    demo) as WranglerAssets;
  if (directory === undefined) {
    const cause = `${configPath} names no origin, and no wrangler.toml beside it names static assets.`;
    throw new UserError(`${cause} Add a line such as: origin = "http://127.0.0.1:3000"`);
  }
  const folder = resolve(dirname(configPath), directory);
  const files = {
    headers: contentOf(join(folder, "_headers")),
    redirects: contentOf(join(folder, "_redirects")),
    ignore: contentOf(join(folder, ".assetsignore")),
  };
  const config = quoted(JSON.stringify({ html_handling, not_found_handling, base_path, ...files }));
  return {
    services: [
      `(name = "site-assets", assets = (path = ${quoted(folder)}, config = ${config}, compatibilityDate = "${COMPATIBILITY_DATE}"))`,
    ],
    bindings: ['(name = "ASSETS", service = (name = "site-assets", entrypoint = "AssetWorker"))'],
  };
}
