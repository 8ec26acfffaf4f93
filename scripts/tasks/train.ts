import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { buildWasm, WASM } from "../build/wasm.ts";
import { ensureRust } from "../toolchain/rust.ts";
import { exitWith, foreground, SetupError } from "../toolchain/shell.mjs";

const MODEL = join(WASM, "score/model/attack-score.bin");
const USAGE = `usage: npm run train -- DIR [--out FILE | --leave-out SOURCES] [--errors]

DIR holds train.jsonl.gz and dev.jsonl.gz, with rows of {"text", "label", "source"}.
  --out FILE           write the model there, and leave the built-in one alone
  --leave-out SOURCES  write nothing; judge each source by a model that never saw it ("all", or a,b+c)
  --errors             also list the rows that got the wrong verdict`;

await exitWith(async () => {
  const { folder, out, leaveOut, errors } = readArguments();
  ensureRust();
  const mode = leaveOut === undefined ? ["--out", out ?? MODEL] : ["--leave-out", leaveOut];
  const cargo = ["run", "--quiet", "--release", "--package", "merlon-train", "--"];
  const status = await foreground("cargo", [...cargo, folder, ...mode, ...(errors ? ["--errors"] : [])], {
    cwd: WASM,
  });
  if (status === 0 && out === undefined && leaveOut === undefined) buildWasm();
  return status;
});

function readArguments() {
  const fromCaller = (path: string) => resolve(process.env.INIT_CWD ?? "", path);
  const { values, positionals } = parseArgs({
    options: { out: { type: "string" }, "leave-out": { type: "string" }, errors: { type: "boolean" } },
    allowPositionals: true,
  });
  const { out, "leave-out": leaveOut, errors } = values;
  const [folder, extra] = positionals;
  if (folder === undefined || extra !== undefined || (out && leaveOut)) throw new SetupError(USAGE);
  return { folder: fromCaller(folder), out: out && fromCaller(out), leaveOut, errors };
}
