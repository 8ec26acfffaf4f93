import { OBJECT_BINDINGS } from "../../worker/storage/bindings.ts";
import { COMPATIBILITY_DATE } from "../serve/capnp.ts";

/** A new project's wrangler.toml. `folder` is the name of its folder. */
export function wranglerConfig(folder: string): string {
  const name = folder
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 50)
    .replace(/^-|-$/g, "");
  const objects = Object.entries(OBJECT_BINDINGS);
  return `name = "${name || "merlon"}"
main = "index.ts"
compatibility_date = "${COMPATIBILITY_DATE}"
send_metrics = false
# Each new isolate reads the whole script. Turn minify off to see a hook's own names in its logged stack.
minify = true
keep_names = false
upload_source_maps = true

# Put the Worker in front of your site:
# routes = [{ pattern = "example.com/*", zone_name = "example.com" }]

# A bad config fails here, so it never deploys.
[build]
command = "npx --no merlon check --emit .merlon/config.json"
watch_dir = ["merlon.toml", "hooks.ts"]

# Merlon's own log lines only. Invocation logs would store every visitor's URL and headers, and are billed.
[observability]
enabled = true
logs = { invocation_logs = false }

[durable_objects]
bindings = [
${objects.map(([binding, className]) => `  { name = "${binding}", class_name = "${className}" },`).join("\n")}
]

[[migrations]]
tag = "v1"
new_sqlite_classes = [${objects.map(([, className]) => `"${className}"`).join(", ")}]
`;
}
