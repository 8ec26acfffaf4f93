/** Whatever answers by a header's lower-case name. */
export type HeaderReader = Pick<Headers, "get" | "has">;

/** Names and values in turn. */
export function headerList(headers: Headers): string[] {
  const list: string[] = [];
  headers.forEach((value, name) => {
    list.push(name, value);
  });
  return list;
}

/**
 * A request's headers as they arrived. The rules and the proxy both need them listed, and the list is
 * quicker to ask than the runtime.
 */
export class RequestHeaders implements HeaderReader {
  /** The runtime's own object, to make a copy from. Never edit it. */
  readonly raw: Headers;
  /** Lower-case names and their values, in turn. */
  readonly list: readonly string[];

  constructor(raw: Headers) {
    this.raw = raw;
    this.list = headerList(raw);
  }

  /** `name` is in lower case. */
  get(name: string): string | null {
    // Set-Cookie alone is listed line by line.
    if (name === "set-cookie") return this.raw.get(name);
    const { list } = this;
    for (let at = 0; at < list.length; at += 2) if (list[at] === name) return list[at + 1] ?? "";
    return null;
  }

  has(name: string): boolean {
    return this.get(name) !== null;
  }

  /** A copy that lacks these headers. */
  without(...names: string[]): RequestHeaders {
    const copy = new Headers(this.raw);
    for (const name of names) copy.delete(name);
    return new RequestHeaders(copy);
  }
}

export const asksForWebSocket = (headers: HeaderReader) =>
  headers.get("upgrade")?.toLowerCase() === "websocket";
