/** Where in the config: `["rules", 2, "expression"]`. */
export type ConfigPath = readonly (string | number)[];

export interface ConfigProblem {
  path: ConfigPath;
  message: string;
  /** What to write instead. */
  hint?: string | undefined;
  /** The expression at fault, with the span underlined. */
  excerpt?: string | undefined;
}

/** Everything that is wrong with a config. It is thrown at start-up, never during a request. */
export class ConfigError extends Error {
  override readonly name = "ConfigError";
  readonly problems: readonly ConfigProblem[];

  constructor(problems: readonly ConfigProblem[]) {
    const distinct = new Map(problems.map((problem) => [describeProblem(problem), problem]));
    super([...distinct.keys()].join("\n"));
    this.problems = [...distinct.values()];
  }
}

export function describeProblem({ path, message, hint, excerpt }: ConfigProblem): string {
  const where = path.length > 0 ? `${formatPath(path)}: ` : "";
  const sentence = /[.?!]$/.test(message) ? message : `${message}.`;
  const details = [excerpt, hint].filter((part) => part !== undefined).join("\n");
  return `${where}${sentence}${details && `\n${details}`.replaceAll("\n", "\n    ")}`;
}

function formatPath(path: ConfigPath): string {
  return path
    .map((key, depth) => (typeof key === "number" ? `[${key}]` : depth > 0 ? `.${key}` : key))
    .join("");
}
