// What `import engine from "engine.wasm"` gives in a Worker.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

// The path holds from dist/ too.
const bytes = readFileSync(fileURLToPath(new URL("../wasm/pkg/engine.wasm", import.meta.url).href));

// The Workers types leave this constructor out, since a Worker may not compile Wasm.
export default Reflect.construct(WebAssembly.Module, [bytes]) as WebAssembly.Module;
