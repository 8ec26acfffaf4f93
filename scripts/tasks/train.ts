import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { buildWasm, WASM } from "../build/wasm.ts";
import { ensureRust } from "../toolchain/rust.ts";
import { exitWith, foreground, SetupError } from "../toolchain/shell.mjs";

const MODEL = join(WASM, "score/model/attack-score.bin");
const USAGE = `usage: npm run train -- DIR [--out FILE | --measure | --held-out | --leave-out SOURCES] [--errors]

DIR holds train.jsonl.gz, dev.jsonl.gz and ordinary-requests.jsonl.gz. See docs/training.md.
  --out FILE           write the model there, and leave the built-in one alone
  --measure            train nothing; judge the built-in model on the sources that it was made from
  --held-out           train nothing; judge it on the sources that training and tuning never see
  --leave-out SOURCES  write nothing; judge each source by a model that never saw it ("all", or a,b+c)
  --errors             also list the rows that got the wrong verdict (not with --held-out)`;

await exitWith(async () => {
  const { values, positionals } = parseArgs({
    options: {
      out: { type: "string" },
      measure: { type: "boolean" },
      "held-out": { type: "boolean" },
      "leave-out": { type: "string" },
      errors: { type: "boolean" },
    },
    allowPositionals: true,
  });
  const { errors, ...modes } = values;
  const [folder, extra] = positionals;
  const [mode, otherMode] = Object.keys(modes);
  if (folder === undefined || extra !== undefined || otherMode || (errors && mode === "held-out"))
    throw new SetupError(USAGE);

  ensureRust();
  const fromCaller = (path: string) => resolve(process.env.INIT_CWD ?? "", path);
  const sources = values["leave-out"] === undefined ? [] : [values["leave-out"]];
  const task =
    mode && mode !== "out" ? [`--${mode}`, ...sources] : ["--out", fromCaller(values.out ?? MODEL)];
  const cargo = ["run", "--quiet", "--release", "--package", "merlon-train", "--", fromCaller(folder)];
  const status = await foreground("cargo", [...cargo, ...task, ...(errors ? ["--errors"] : [])], {
    cwd: WASM,
  });
  if (status === 0 && mode === undefined) buildWasm();
  return status;
});
