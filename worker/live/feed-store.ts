// Fetches one feed and keeps its last good copy. This runs in a Durable Object, where parsing delays no request.
import * as v from "valibot";
import type { Feed } from "../config/lists.ts";
import { type Item, parseAddress } from "../lists/items.ts";
import { ListError, readList } from "../lists/read.ts";
import { migrate } from "../storage/migrate.ts";
import { concatenate, sha256, toHex, utf8 } from "../util/bytes.ts";
import { messageOf } from "../util/log.ts";
import type { FeedState } from "./records.ts";

const SCHEMA = [
  `CREATE TABLE feed (state TEXT NOT NULL);
   CREATE TABLE feed_pieces (position INTEGER PRIMARY KEY, bytes BLOB NOT NULL);`,
];

const MAX_FEED_BYTES = 8 * 2 ** 20;
const MAX_FEED_ITEMS = 200_000;
/** Each isolate hashes a `similar` feed within one request's time. */
const MAX_SIMILAR_CHARACTERS = 250_000;
export const FORGET_AFTER_MS = 30 * 86_400_000;
const FETCH_DEADLINE_MS = 20_000;
const FIRST_RETRY_MS = 15_000;
/** A row holds 2 MB. */
const PIECE_BYTES = 2 ** 20;
const MAX_KEYS = 64;
const MAX_ERROR_LENGTH = 300;

/** `due` fetches only if it is time, and `accept` takes a copy however much it differs. */
export type Refresh = "due" | "now" | "accept";

export interface Refreshed {
  state: FeedState;
  /** Present for the one caller whose call fetched it. */
  previous?: Partial<FeedState>;
}

export interface StoredCopy {
  copy: NonNullable<FeedState["copy"]>;
  /** Each ends with a NUL. */
  items: Uint8Array;
}

interface Stored extends FeedState {
  failures: number;
  etag?: string | undefined;
}

export class FeedStore {
  static readonly VERSION_TABLE = "feed_schema_version";
  readonly #storage: DurableObjectStorage;
  /** One fetch at a time, however many isolates ask. */
  #queue: Promise<unknown> = Promise.resolve();

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
    migrate(storage, SCHEMA, FeedStore.VERSION_TABLE);
  }

  refresh(feed: Feed, how: Refresh): Promise<Refreshed> {
    const turn = this.#queue.then(() => this.#refresh(feed, how));
    this.#queue = Promise.allSettled([turn]);
    return turn;
  }

  copy(): StoredCopy | undefined {
    const copy = this.#stored()?.copy;
    if (!copy) return undefined;
    const pieces = this.#storage.sql.exec<{ bytes: ArrayBuffer }>(
      "SELECT bytes FROM feed_pieces ORDER BY position",
    );
    return { copy, items: concatenate(Array.from(pieces, ({ bytes }) => new Uint8Array(bytes))) };
  }

  /** For when no config has named the feed in a long time. */
  forget(): void {
    this.#storage.sql.exec("DELETE FROM feed; DELETE FROM feed_pieces");
  }

  #stored(): Stored | undefined {
    const [row] = this.#storage.sql.exec<{ state: string }>("SELECT state FROM feed");
    return row && JSON.parse(row.state);
  }

  async #refresh(feed: Feed, how: Refresh): Promise<Refreshed> {
    const last = this.#stored();
    if (last && how === "due" && Date.now() < dueAt(last, feed)) return { state: published(last) };
    const next: Stored = { ...last, checkedAt: 0, dueAt: 0, failures: 0, error: undefined };
    let text: string | undefined;
    try {
      const answer = await download(feed, last?.etag);
      if (answer) {
        const items = feed.format === "keys" ? keysIn(answer.text) : itemsIn(answer.text, feed);
        if (how !== "accept" && feed.steady) this.#checkAgainstLast(items, feed);
        text = items.map((item) => `${item}\0`).join("");
        const digest = toHex((await sha256(text)).subarray(0, 16));
        if (digest === last?.copy?.digest) text = undefined;
        else next.copy = { digest, items: items.length, changedAt: Date.now() };
        next.etag = answer.etag;
      }
    } catch (error) {
      const line = error instanceof ListError ? `line ${error.line}: ` : "";
      next.error = `${line}${messageOf(error)}`.slice(0, MAX_ERROR_LENGTH);
      next.failures = (last?.failures ?? 0) + 1;
    }
    next.checkedAt = Math.max(Date.now(), (last?.checkedAt ?? 0) + 1);
    next.failingSince = next.error ? (last?.failingSince ?? next.checkedAt) : undefined;
    const retryMs = next.error ? FIRST_RETRY_MS * 2 ** (next.failures - 1) : Number.POSITIVE_INFINITY;
    next.dueAt = next.checkedAt + Math.min(retryMs, feed.refresh * 1000);
    this.#save(next, text);
    await this.#storage.setAlarm(next.checkedAt + FORGET_AFTER_MS);
    return { state: published(next), previous: last ? published(last) : {} };
  }

  #checkAgainstLast(items: string[], { kind }: Feed): void {
    const copy = this.copy();
    const last = copy && new TextDecoder().decode(copy.items).split("\0").slice(0, -1);
    const change = (kind === "ip" && widening(last, items)) || (last && upheaval(last, items));
    if (change)
      throw new Error(`${change}. If that is right, take it with \`merlon live refresh LIST --accept\``);
  }

  #save(state: Stored, text: string | undefined): void {
    const { sql } = this.#storage;
    this.#storage.transactionSync(() => {
      sql.exec("DELETE FROM feed; INSERT INTO feed VALUES (?)", JSON.stringify(state));
      if (text === undefined) return;
      const bytes = utf8(text);
      sql.exec("DELETE FROM feed_pieces");
      for (let at = 0; at < bytes.length; at += PIECE_BYTES)
        sql.exec("INSERT INTO feed_pieces VALUES (?, ?)", at, bytes.slice(at, at + PIECE_BYTES).buffer);
    });
  }
}

/** A deploy may have shortened `refresh` since the last try. */
export const dueAt = (state: FeedState, feed: Feed) =>
  Math.min(state.dueAt, state.checkedAt + feed.refresh * 1000);

const published = ({ checkedAt, dueAt, error, failingSince, copy }: FeedState): FeedState => ({
  checkedAt,
  dueAt,
  error,
  failingSince,
  copy,
});

/** Undefined when the copy with that tag is still current. */
async function download({ url, follows }: Feed, etag: string | undefined) {
  const response = await fetch(url, {
    headers: { "user-agent": "merlon", ...(etag && { "if-none-match": etag }) },
    redirect: follows ? "follow" : "manual",
    signal: AbortSignal.timeout(FETCH_DEADLINE_MS),
  });
  if (response.status !== 200) {
    await response.body?.cancel();
    if (response.status === 304 && etag) return undefined;
    const location = response.headers.get("location")?.replace(/\?.*/, "");
    const advice = location ? `, and points to ${location}. Merlon fetches only the URL that you name` : "";
    throw new Error(`the server answered ${response.status}${advice}`);
  }
  const pieces: Uint8Array[] = [];
  let bytes = 0;
  for await (const piece of response.body ?? []) {
    bytes += piece.length;
    if (bytes > MAX_FEED_BYTES) throw new Error("the answer is larger than 8 MB");
    pieces.push(piece);
  }
  return {
    text: new TextDecoder().decode(concatenate(pieces)),
    etag: response.headers.get("etag") ?? undefined,
  };
}

function itemsIn(text: string, { kind, column }: Feed): string[] {
  if (/[\0\ufffd]/.test(text.slice(0, 4)))
    throw new Error("the answer is not UTF-8 text. It may be an archive");
  const items = new Set(
    (readList(text, { kind, column }).items as Item[]).map((item) => String(item).replaceAll("\0", "\\0")),
  );
  if ([...items].some((item) => item.includes("\ufffd"))) throw new Error("an entry is not UTF-8 text");
  if (items.size === 0) throw new Error("the answer holds no entries");
  if (items.size > MAX_FEED_ITEMS) throw new Error(`the answer holds more than ${MAX_FEED_ITEMS} entries`);
  if (kind === "similar" && [...items].join("").length > MAX_SIMILAR_CHARACTERS)
    throw new Error(`the entries of a similar feed may have ${MAX_SIMILAR_CHARACTERS} characters in all`);
  return [...items];
}

const directorySchema = v.object({ keys: v.pipe(v.array(v.unknown()), v.maxLength(MAX_KEYS)) });
const keySchema = v.object({
  crv: v.literal("Ed25519"),
  x: v.pipe(v.string(), v.regex(/^[\w-]{43}$/)),
  exp: v.optional(v.number()),
});

function keysIn(text: string): string[] {
  const directory = v.safeParse(v.pipe(v.string(), v.parseJson(), directorySchema), text);
  if (!directory.success) throw new Error(`the answer is not a JSON Web Key Set of at most ${MAX_KEYS} keys`);
  const keys = directory.output.keys.flatMap((key) =>
    v.is(keySchema, key) && (key.exp === undefined || key.exp * 1000 > Date.now()) ? key.x : [],
  );
  if (keys.length === 0) throw new Error("the answer holds no current Ed25519 key");
  return keys;
}

/** A few entries more or fewer mean nothing, even in a short list. */
function upheaval(last: string[], next: string[]): string | undefined {
  const [before, after] = [last.length, next.length];
  if (after < before / 2 - 2 || after > before * 4 + 100)
    return `the answer has ${after} entries where the last had ${before}`;
  const known = new Set(last);
  const kept = next.filter((item) => known.has(item)).length;
  return before >= 100 && kept < before / 10
    ? `the answer keeps only ${kept} of the last ${before} entries`
    : undefined;
}

/** One mistyped prefix can list half of the Internet, and hardly change the number of entries. */
function widening(last: string[] | undefined, next: string[]): string | undefined {
  for (const [family, bits] of [
    ["IPv4", 32],
    ["IPv6", 128],
  ] as const) {
    const share = shareOfAll(next, bits);
    if (share > (last ? shareOfAll(last, bits) * 1.5 + 1 / 100 : 0.49))
      return `the answer covers ${Math.min(100, Math.round(share * 100))}% of all ${family} addresses`;
  }
  return undefined;
}

function shareOfAll(items: string[], bits: 32 | 128): number {
  let share = 0;
  for (const item of items) {
    if (item.includes(":") !== (bits === 128)) continue;
    const [, prefix] = item.split("/");
    const [low, high] = item.includes("..") ? item.split("..").map(parseAddress) : [];
    if (prefix) share += 2 ** -Number(prefix);
    else if (low && high) share += Number(high.value - low.value) / 2 ** bits;
  }
  return share;
}
