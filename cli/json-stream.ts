import { JSONParser, TokenType } from "@streamparser/json";
import { messageOf } from "../worker/util/log.ts";

const MAX_VALUE_LENGTH = 128 * 2 ** 20;
const MAX_DEPTH = 1000;
const DEPTH_CHANGES: Partial<Record<TokenType, number>> = {
  [TokenType.LEFT_BRACE]: 1,
  [TokenType.LEFT_BRACKET]: 1,
  [TokenType.RIGHT_BRACE]: -1,
  [TokenType.RIGHT_BRACKET]: -1,
};

/** Streams the values at `path` in one or more JSON documents, holding one value at a time. */
export async function* streamValues(
  texts: AsyncIterable<string> | Iterable<string>,
  path: string,
): AsyncGenerator<unknown> {
  const parser = new JSONParser({
    paths: [path],
    keepStack: false,
    separator: "",
    stringBufferSize: 2 ** 16,
  });
  const ready: unknown[] = [];
  let depth = 0;
  let heldLength = 0;
  let fault: string | undefined;
  parser.onValue = ({ value }) => {
    ready.push(value);
    heldLength = 0;
  };
  parser.onToken = ({ token }) => {
    depth += DEPTH_CHANGES[token] ?? 0;
    if (depth > MAX_DEPTH) throw new Error(`it nests more than ${MAX_DEPTH} deep`);
  };
  parser.onError = (error) => {
    fault ??= `it is not valid JSON (${messageOf(error)})`;
  };

  for await (const text of texts) {
    heldLength += text.length;
    if (heldLength > MAX_VALUE_LENGTH) throw new Error("an entry is larger than 128 MB");
    parser.write(text);
    yield* ready.splice(0);
    if (fault) throw new Error(fault);
  }
  if (depth > 0) throw new Error("the JSON is cut short");
}
