const ATTRIBUTE =
  /([^\t\n\f\r />][^\t\n\f\r />=]*)(?:[\t\n\f\r ]*=[\t\n\f\r ]*(?:"([^"]*)"|'([^']*)'|([^\t\n\f\r >]*)))?/g;

const decoder = new TextDecoder();

/** One start or end tag of a page. Its bytes are valid only while it is being handled. */
export class Tag {
  readonly name: string;
  readonly isEnd: boolean;
  /** Whether it is inside a template, a drawing or a formula, where a script may never run. */
  readonly isInert: boolean;
  readonly #afterName: Uint8Array;

  constructor(name: string, isEnd: boolean, isInert: boolean, afterName: Uint8Array) {
    this.name = name;
    this.isEnd = isEnd;
    this.isInert = isInert;
    this.#afterName = afterName;
  }

  /** By lower-case name, with entities left as they are. Of a repeated name the first counts. */
  attributes(): Map<string, string> {
    const attributes = new Map<string, string>();
    if (this.#afterName.length === 0) return attributes;
    for (const [, spelt = "", double, single, bare] of decoder.decode(this.#afterName).matchAll(ATTRIBUTE)) {
      const name = spelt.toLowerCase();
      if (!attributes.has(name)) attributes.set(name, double ?? single ?? bare ?? "");
    }
    return attributes;
  }
}
