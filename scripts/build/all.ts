import { buildWasm, isWasmFresh } from "./wasm.ts";

/** Brings everything that is built from source up to date. */
export async function buildAll(): Promise<void> {
  if (!isWasmFresh()) buildWasm();
}
