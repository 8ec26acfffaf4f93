import { messageOf } from "../worker/util/log.ts";
import { readLines, writeLine } from "./text.ts";

/**
 * Answers each JSON object on standard input with one on standard output, as it arrives.
 * A bad line, or an answer that throws, gives `{"error": ...}` in its place. Blank lines are passed over.
 */
export async function answerJsonLines(answer: (input: Record<string, unknown>) => object): Promise<void> {
  for await (const { number, text } of readLines(process.stdin)) {
    if (text?.trim() === "") continue;
    let output: object;
    try {
      output = answer(parseObject(text));
    } catch (error) {
      output = { error: `line ${number}: ${messageOf(error)}` };
    }
    await writeLine(JSON.stringify(output));
  }
}

function parseObject(text: string | undefined): Record<string, unknown> {
  if (text === undefined) throw new Error("it is longer than 4 MB");
  const value: unknown = JSON.parse(text, /\d{16}/.test(text) ? keepLargeIntegers : undefined);
  if (typeof value !== "object" || value === null || Array.isArray(value))
    throw new Error("expected a JSON object");
  return value as Record<string, unknown>;
}

/** The Rules language has 64-bit integers, which a double would round. */
function keepLargeIntegers(_key: string, value: unknown, { source = "" }: { source?: string } = {}): unknown {
  return typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source)
    ? BigInt(source)
    : value;
}
