// What to add to a project that already has a Worker, so that Merlon stands in front of it.
import { basename, dirname, relative } from "node:path";
import { OBJECT_BINDINGS } from "../../worker/storage/bindings.ts";
import { messageOf } from "../../worker/util/log.ts";
import { UserError } from "../command.ts";
import { ENTRY } from "./entry.ts";

const BUILD = "npx --no merlon check --emit .merlon/config.json";
const ENTRY_FILE = "merlon.ts";
const CLASSES = Object.values(OBJECT_BINDINGS);

/** The parts of wrangler's config that the advice depends on. */
interface Project {
  name?: string;
  main?: string;
  build?: { command?: string; watch_dir?: string | string[] };
  assets?: object;
  services?: object[];
  durable_objects?: { bindings?: { name: string }[] };
  migrations?: object[];
  exports?: object;
  env?: object;
  observability?: { enabled?: boolean; logs?: { invocation_logs?: boolean } };
}

/** Takes the path of a wrangler.json or wrangler.jsonc. */
export async function additionsFor(path: string): Promise<string> {
  const project = await readProject(path);
  const file = basename(path);
  const taken = project.durable_objects?.bindings?.filter(({ name }) => name in OBJECT_BINDINGS) ?? [];
  const notes = [
    taken.length > 0 &&
      `First rename your bindings ${taken.map(({ name }) => name).join(", ")}: Merlon needs those names.`,
    project.observability?.enabled &&
      project.observability.logs?.invocation_logs !== false &&
      "Set `observability.logs.invocation_logs` to false, or Cloudflare stores every visitor's URL and headers.",
    project.env &&
      "wrangler does not inherit bindings, so repeat `services` and `durable_objects` in each `env`.",
    project.main &&
      "If your Worker has `scheduled`, `queue` or other handlers, spread it first: export default { ...app, ...edge }.",
  ];
  const block = (text: string) => text.trimEnd().replace(/^(?=.)/gm, "    ");
  return [
    `To put Merlon in front of this project:`,
    `1. Write merlon.toml:\n\n${block(configFor(project))}`,
    `2. Write ${ENTRY_FILE}:\n\n${block(entryFor(project, dirname(path)))}`,
    `3. In ${file}, set these keys. They hold what you have there now, with Merlon's additions:\n\n${block(JSON.stringify(keysFor(project), null, 2))}`,
    `4. Add .merlon to .gitignore, and try it with \`npx wrangler dev\`.`,
    ...notes.filter(Boolean),
    "To run Merlon as a Worker of its own instead, name a new folder: merlon init edge",
  ].join("\n\n");
}

async function readProject(path: string): Promise<Project> {
  // wrangler's own reader, which takes comments and trailing commas as a deploy would.
  const { experimental_readRawConfig } = await import("wrangler");
  try {
    return experimental_readRawConfig({ config: path }).rawConfig as Project;
  } catch (error) {
    throw new UserError(`Nothing was written, since ${path} cannot be read: ${messageOf(error)}`);
  }
}

function configFor({ main, assets }: Project): string {
  const head = 'mode = "observe" # change to "enforce" once the dashboard shows no false alarms\n';
  if (!main) return head;
  const files = `
# Your static files now pass through Merlon too. Name the paths that they are under.
[origins.files]
assets = true

[[routes]]
expression = 'http.request.uri.path.extension in {"css" "js" "html" "ico" "png" "jpg" "svg" "webp" "woff2"}'
origin = "files"
`;
  return `${head}origin = "app"\n\n[origins.app]\nservice = "MERLON_APP"\n${assets ? files : ""}`;
}

function entryFor({ main }: Project, folder: string): string {
  if (!main) return ENTRY;
  const app = JSON.stringify(`./${relative(folder, `${folder}/${main}`)}`);
  return ENTRY.replace(
    'export * from "merlon/objects";',
    (line) => `${line}\nexport * from ${app};\nexport { default as App } from ${app};`,
  );
}

function keysFor(project: Project): object {
  const { name, main, build, assets, services = [], durable_objects, migrations = [], exports } = project;
  const bindings = Object.entries(OBJECT_BINDINGS).map(([name, class_name]) => ({ name, class_name }));
  const declared = Object.fromEntries(
    CLASSES.map((name) => [name, { type: "durable-object", storage: "sqlite" }]),
  );
  return {
    main: ENTRY_FILE,
    build: {
      ...build,
      command: build?.command ? `${build.command} && ${BUILD}` : BUILD,
      // With a build command, `wrangler dev` reloads only for these.
      watch_dir: [
        build?.watch_dir ?? (main && dirname(main) !== "." ? dirname(main) : (main ?? [])),
        "merlon.toml",
        "hooks.ts",
      ].flat(),
    },
    // Otherwise Cloudflare would serve files past the firewall.
    assets: assets && { ...assets, binding: "ASSETS", run_worker_first: true },
    services: main && [...services, { binding: "MERLON_APP", service: name, entrypoint: "App" }],
    durable_objects: { ...durable_objects, bindings: [...(durable_objects?.bindings ?? []), ...bindings] },
    // wrangler takes one of the two.
    ...(exports
      ? { exports: { ...exports, ...declared } }
      : { migrations: [...migrations, { tag: "merlon-v1", new_sqlite_classes: CLASSES }] }),
  };
}
