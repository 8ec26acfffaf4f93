declare module "*.wasm" {
  const module: WebAssembly.Module;
  export default module;
}

interface ImportMeta {
  url: string;
}

/** The owner's hooks, which `merlon serve` bundles and adds when the config names them. */
declare module "merlon-hooks" {
  const hooks: import("./pipeline/hooks.ts").Hooks;
  export default hooks;
}
