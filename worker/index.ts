// This repository's Worker. wrangler's build step checks merlon.toml and writes these two files.
import hooks from "../.merlon/config.hooks.ts";
import config from "../.merlon/config.json";
import { createEdge, type MerlonConfig } from "./exports/worker.ts";

export * from "./objects.ts";

export default createEdge(config as MerlonConfig, hooks);
