// vitest's global set-up, so that `vitest` alone tests what the sources now say.
export { buildAll as default } from "../../scripts/build/all.ts";
