import { type PurgeRequest, placeOf } from "../../config/purge-request.ts";
import { escapeUnprintable, normalisePath } from "../../http/url.ts";
import type { RequestFacts } from "../../pipeline/facts.ts";
import type { Entry, EntryHead } from "../entry.ts";
import { visitedUrl } from "../key.ts";
import type { Log, LogRecord, LogWrite } from "./log.ts";

export type PurgeKind = "file" | "tag" | "prefix" | "host" | "everything";

/** The purge log, with its keys taken apart. */
export interface PurgeSnapshot {
  seq: number;
  /** Entries stamped below it are dead. */
  floor: number;
  records: [seq: number, kind: PurgeKind, value: string, soft: 0 | 1][];
}

/** When an entry was purged softly; "dead" after a hard purge; undefined if it never was. */
export type PurgeVerdict = number | "dead" | undefined;

interface Purge {
  seq: number;
  soft: boolean;
  /** For a file: its query's parameters. */
  parameters: string[];
}

/** Purges are checked when an entry is read, so none has to find the copies. */
export class PurgeRecords {
  readonly seq: number;
  readonly #floor: number;
  /** By kind and value; a file by its host and path. */
  readonly #exact = new Map<string, Purge[]>();
  readonly #prefixes: [string, Purge][] = [];

  constructor(snapshot: PurgeSnapshot) {
    this.seq = snapshot.seq;
    this.#floor = snapshot.floor;
    for (const [seq, kind, value, soft] of snapshot.records) {
      const [name, parameters] = kind === "file" ? splitUrl(value) : [value, []];
      const purge = { seq, soft: soft === 1, parameters };
      const known = this.#exact.get(`${kind} ${name}`);
      if (kind === "prefix") this.#prefixes.push([unescaped(value), purge]);
      else if (known) known.push(purge);
      else this.#exact.set(`${kind} ${name}`, [purge]);
    }
  }

  /** The same as `verdict`, for a request that the entry would answer. */
  verdictFor(entry: Entry, visitor: RequestFacts): PurgeVerdict {
    const { head } = entry;
    if (head.stamp >= this.seq) return undefined;
    // Rules can rewrite many addresses to one copy, which knows only the address that filled it.
    if (visitor.path !== visitor.rawPath || visitor.query !== visitor.rawQuery)
      return this.verdict({ ...head, urls: [...head.urls, visitedUrl(visitor)] });
    if (entry.checked?.seq !== this.seq) entry.checked = { seq: this.seq, verdict: this.verdict(head) };
    return entry.checked.verdict;
  }

  verdict(head: EntryHead): PurgeVerdict {
    if (head.stamp < this.#floor) return "dead";
    const later = this.#matching(head).filter(({ seq }) => seq > head.stamp);
    if (later.length === 0) return undefined;
    return later.every(({ soft }) => soft) ? Math.min(...later.map(({ seq }) => seq)) : "dead";
  }

  #matching({ urls, tags, partialQuery }: EntryHead): Purge[] {
    const named = (kind: PurgeKind, value: string) => this.#exact.get(`${kind} ${value}`) ?? [];
    const byUrl = urls.flatMap((url) => {
      const [place, parameters] = splitUrl(url);
      const plain = unescaped(url);
      const sameQuery = (purge: Purge) =>
        (partialQuery || purge.parameters.length === parameters.length) &&
        parameters.every((parameter) => purge.parameters.includes(parameter));
      return [
        ...named("file", place).filter(sameQuery),
        ...named("host", place.slice(0, place.indexOf("/"))),
        ...this.#prefixes.filter(([prefix]) => plain.startsWith(prefix)).map(([, purge]) => purge),
      ];
    });
    return [...byUrl, ...tags.flatMap((tag) => named("tag", tag)), ...named("everything", "")];
  }
}

/** Parameters are compared decoded and in any order, since purging too much costs only a miss. */
function splitUrl(url: string): [place: string, parameters: string[]] {
  const mark = url.indexOf("?");
  const parameters = [...new URLSearchParams(url.slice(mark))].map((pair) => pair.join("="));
  return [unescaped(url.slice(0, mark)), parameters];
}

/** One character for each byte, so that `a@b` and `a%40b` are alike, as they are to most origins. */
function unescaped(text: string): string {
  return escapeUnprintable(text)
    .replace(/%([0-9a-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)))
    .replaceAll("+", " ");
}

export const NO_PURGES = new PurgeRecords({ seq: 0, floor: 0, records: [] });

/** The records that a request adds to the log. */
export function purgesOf(request: PurgeRequest): [PurgeKind, string][] {
  if (request.purge_everything) return [["everything", ""]];
  const places = (values: string[] = []) => values.flatMap((value) => placeOf(value) ?? []);
  const files = places(request.files?.map((file) => (typeof file === "string" ? file : file.url)));
  // Whether `//` was merged depends on the config, so a URL is purged both ways.
  const paths = (path: string) => [
    ...new Set([normalisePath(path || "/"), normalisePath(path || "/", false)]),
  ];
  const of = (kind: PurgeKind, values: string[]) => values.map((value): [PurgeKind, string] => [kind, value]);
  return [
    ...of(
      "file",
      files.flatMap(({ host, path, query }) => paths(path).map((each) => `${host}${each}?${query}`)),
    ),
    ...of(
      "prefix",
      places(request.prefixes).flatMap(({ host, path, query }) =>
        paths(path).map((each) => host + each + (query && `?${query}`)),
      ),
    ),
    ...of(
      "host",
      places(request.hosts).map(({ host }) => host),
    ),
    ...of(
      "tag",
      (request.tags ?? []).map((each) => each.toLowerCase()),
    ),
  ];
}

/** How purges are written to the log. Repeating one replaces its record. */
export function purgeEdits(purges: [PurgeKind, string][], soft: boolean): LogWrite {
  return {
    name: "purges",
    edits: purges.map(([kind, value]) => [`${Number(soft)} ${kind} ${value}`, null]),
    forget: !soft && purges.some(([kind]) => kind === "everything"),
  };
}

export function snapshotOf({ seq, floor, records }: Log): PurgeSnapshot {
  const parsed = ([at, key]: LogRecord): PurgeSnapshot["records"][number] => {
    const space = key.indexOf(" ", 2);
    return [at, key.slice(2, space) as PurgeKind, key.slice(space + 1), key[0] === "1" ? 1 : 0];
  };
  return { seq, floor, records: [...records.values()].map(parsed) };
}
