declare module "*.wasm" {
  const module: WebAssembly.Module;
  export default module;
}

interface ImportMeta {
  url: string;
}
