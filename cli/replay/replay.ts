// Reads logs from end to end, and keeps the account of what could and could not be read.
import { accessSync, constants, createReadStream, statSync } from "node:fs";
import { messageOf } from "../../worker/util/log.ts";
import { unreadable } from "../text.ts";
import { proxyOf } from "./blind-spots.ts";
import type { Detail, LoggedRequest } from "./entry.ts";
import type { Format } from "./formats.ts";
import { kept } from "./groups.ts";
import { createProgress } from "./progress.ts";
import { readEntries } from "./read.ts";
import type { Place, Summary } from "./wire.ts";

export interface ReplayOptions {
  /** `-` is standard input. */
  files: string[];
  site: string;
  format: Format;
  /** Empty for all. */
  hosts: string[];
  maxSamples: number;
}

export interface Account extends Summary {
  /** What any of the requests had. */
  recorded: Set<Detail>;
  /** A private address that passed on requests for others. */
  behindProxy: string | undefined;
}

export async function replayLogs(
  { files, site, format, hosts, maxSamples }: ReplayOptions,
  visit: (request: LoggedRequest, place: Place) => Promise<void>,
): Promise<Account> {
  const sizes = files.map(sizeOf);
  const progress = createProgress(process.stderr, sizes.includes(undefined) ? undefined : sum(sizes));
  const causes = new Map<string, Summary["unreadable"]["causes"][number]>();
  const account = {
    requests: 0,
    otherHosts: 0,
    notVisits: 0,
    notes: [] as string[],
    errors: [] as string[],
    recorded: new Set<Detail>(),
  };
  let behindProxy: string | undefined;
  let [bytes, from, to] = [0, Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];

  async function* chunksOf(file: string) {
    for await (const chunk of file === "-" ? process.stdin : createReadStream(file)) {
      yield chunk;
      bytes += chunk.length;
      progress.update(bytes, account.requests);
    }
  }

  /** A file that breaks off is an error, but what came before the break still counts. */
  async function* entriesOf(file: string) {
    try {
      yield* readEntries(chunksOf(file), site, format);
    } catch (error) {
      account.errors.push(unreadable(nameOf(file), { message: causeOf(error) }).message);
    }
  }

  function noteUnreadable(cause: string, place: Place, text: string): void {
    const group = causes.get(cause) ?? { cause, count: 0, samples: [] };
    causes.set(cause, group);
    if (group.count++ < maxSamples) group.samples.push({ ...place, text: kept(text) });
  }

  for (const file of files) {
    let isText = true;
    for await (const { position, read, text } of entriesOf(file)) {
      const place = { file: nameOf(file), line: position };
      if (isText && (text || ("url" in read ? read.url : "")).includes("\ufffd")) {
        isText = false;
        account.notes.push(
          `${place.file}:${position} is not valid UTF-8. Such bytes are read as U+FFFD, as a Worker reads them.`,
        );
      }
      if ("cause" in read && read.notAVisit) account.notVisits++;
      else if ("cause" in read) noteUnreadable(read.cause, place, text);
      else if (hosts.length > 0 && !hosts.includes(hostOf(read.url))) account.otherHosts++;
      else {
        account.requests++;
        behindProxy ??= proxyOf(read);
        for (const detail of read.records) account.recorded.add(detail);
        [from, to] = [Math.min(from, read.time ?? from), Math.max(to, read.time ?? to)];
        await visit(read, place);
      }
    }
  }
  progress.clear();

  const byCause = [...causes.values()].sort((a, b) => b.count - a.count);
  return {
    ...account,
    behindProxy,
    ...(from <= to && { from: new Date(from).toISOString(), to: new Date(to).toISOString() }),
    unreadable: { count: sum(byCause.map(({ count }) => count)), causes: byCause },
  };
}

const nameOf = (file: string) => (file === "-" ? "standard input" : file);
const sum = (numbers: (number | undefined)[]) =>
  numbers.reduce<number>((total, number = 0) => total + number, 0);
const hostOf = (url: string) => (url.split("/", 3)[2] ?? "").replace(/:\d+$/, "").toLowerCase();

/** Undefined for a pipe. Throws a UserError, so that a wrong name is found before a long run and not after. */
function sizeOf(file: string): number | undefined {
  if (file === "-") return undefined;
  try {
    accessSync(file, constants.R_OK);
    const stats = statSync(file);
    if (stats.isDirectory()) throw new Error("it is a folder");
    return stats.isFile() ? stats.size : undefined;
  } catch (error) {
    throw unreadable(file, error);
  }
}

function causeOf(error: unknown): string {
  const { code } = error as NodeJS.ErrnoException;
  return code?.startsWith("Z_")
    ? `the gzip data is damaged or cut short (${messageOf(error)})`
    : messageOf(error);
}
