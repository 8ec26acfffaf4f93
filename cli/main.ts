import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { suggest } from "../worker/config/suggest.ts";
import { messageOf } from "../worker/util/log.ts";
import { type Command, UserError } from "./command.ts";
import { COMMANDS } from "./commands.ts";
import { PACKAGE_ROOT } from "./package.ts";

/** Runs `merlon ARGS` and resolves to its exit status. */
export async function main(args: string[]): Promise<number> {
  // `merlon ... | head` closes the pipe early, which is no failure of ours.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
    process.exit(0);
  });
  try {
    return await dispatch(args);
  } catch (error) {
    const isFromSystem = error instanceof Error && "syscall" in error;
    if (!(error instanceof UserError || isFromSystem)) throw error;
    console.error(isFromSystem ? `merlon: ${error.message}` : error.message);
    return 1;
  }
}

async function dispatch([name, ...args]: string[]): Promise<number> {
  if (name === undefined || ["--help", "-h", "help"].includes(name)) return print(overview());
  if (name === "--version")
    return print(JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8")).version);
  const entry = COMMANDS.get(name);
  if (!entry)
    throw new UserError(`merlon: there is no command "${name}". ${suggest(name, [...COMMANDS.keys()])}`);

  const { command } = await entry.load();
  if (args.includes("--help") || args.includes("-h")) return print(command.help.trim());
  const { values, positionals } = parseArguments(name, command, args);
  return command.run(values, positionals);
}

function parseArguments(
  name: string,
  { options, positionals: [least, most] = [0, 0] }: Command,
  args: string[],
) {
  const misuse = (cause: string) => new UserError(`merlon ${name}: ${cause}\nSee \`merlon ${name} --help\`.`);
  for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
    if (token.kind !== "option" || Object.hasOwn(options, token.name)) continue;
    const known = Object.keys(options).map((option) => `--${option}`);
    throw misuse(`there is no option ${token.rawName}. ${suggest(token.rawName, known) ?? ""}`);
  }
  try {
    const parsed = parseArgs({ args, options, allowPositionals: true });
    if (parsed.positionals.length < least) throw new Error("an argument is missing.");
    if (parsed.positionals.length > most)
      throw new Error(`unexpected argument "${parsed.positionals[most]}".`);
    return parsed;
  } catch (error) {
    throw misuse(messageOf(error));
  }
}

function overview(): string {
  const lines = [...COMMANDS].map(([name, { summary }]) => `  ${name.padEnd(11)}${summary}`);
  return [
    "Usage: merlon COMMAND [options]",
    "",
    ...lines,
    "",
    "`merlon COMMAND --help` gives options and an example.",
  ].join("\n");
}

function print(text: string): number {
  console.log(text);
  return 0;
}
