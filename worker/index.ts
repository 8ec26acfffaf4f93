// This repository's Worker. wrangler's build step checks merlon.toml and writes it out as JSON.
import config from "../.merlon/config.json";
import { createEdge, type MerlonConfig } from "./exports/worker.ts";

export * from "./objects.ts";

export default createEdge(config as MerlonConfig);
