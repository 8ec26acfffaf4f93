import type { ParseArgsOptionsConfig, parseArgs } from "node:util";

type Values<Options extends ParseArgsOptionsConfig> = ReturnType<
  typeof parseArgs<{ options: Options }>
>["values"];

export interface Command<Options extends ParseArgsOptionsConfig = ParseArgsOptionsConfig> {
  /** What `--help` prints: usage, options and an example. */
  help: string;
  options: Options;
  /** The fewest and the most arguments that are not options. Default: none. */
  positionals?: [least: number, most: number];
  /** Resolves to the exit status. */
  run(values: Values<Options>, positionals: string[]): Promise<number>;
}

export function defineCommand<const Options extends ParseArgsOptionsConfig>(
  command: Command<Options>,
): Command<Options> {
  return command;
}

/** A failure that the user can mend. It is printed without a stack, and the command exits with 1. */
export class UserError extends Error {}

/** Reads an option that must be a whole number within bounds. */
export function wholeNumber(option: string, text: string, least: number, most: number): number {
  const number = Number(text);
  if (/^\d+$/.test(text) && number >= least && number <= most) return number;
  throw new UserError(`--${option} must be a whole number from ${least} to ${most}, not "${text}".`);
}
