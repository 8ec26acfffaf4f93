// Everything that workerd prints passes through here. It writes without waiting, so a reader that stalls would stop the site.
import { randomBytes } from "node:crypto";
import { closeSync, constants, openSync, statSync, write } from "node:fs";
import { appendFile } from "node:fs/promises";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { SupervisorFigures } from "../../worker/self-hosted/wire.ts";
import { messageOf } from "../../worker/util/log.ts";
import { UserError } from "../command.ts";

/** For each log. Lines beyond this are dropped. */
const MAX_WAITING_CHARACTERS = 2 ** 20;
const RETRY_MS = 20;
const REPORT_EVERY_MS = 10_000;
const LAST_WRITE_MS = 1000;
const FILE_MODE = 0o640;

/** What workerd goes on to say of a Worker whose module has thrown, which would bury the cause. */
const CONSEQUENCES = /but no such Durable Object class is exported|has no such named entrypoint\.$/;

type Write = (text: string, closed: AbortSignal) => Promise<void>;

class Log {
  readonly name: string;
  dropped = 0;
  reported = 0;
  cause = "";
  readonly #write: Write;
  readonly #closed = new AbortController();
  #waiting: string[] = [];
  #characters = 0;
  #writing: Promise<void> | undefined;

  constructor(name: string, write: Write) {
    this.name = name;
    this.#write = write;
  }

  add(line: string): void {
    if (this.#characters >= MAX_WAITING_CHARACTERS) {
      this.#drop(1, "its reader is not keeping up");
      return;
    }
    this.#waiting.push(line);
    this.#characters += line.length + 1;
    this.#writing ??= this.#writeAll();
  }

  async close(): Promise<void> {
    const timer = setTimeout(() => this.#closed.abort(), LAST_WRITE_MS);
    await this.#writing;
    clearTimeout(timer);
  }

  async #writeAll(): Promise<void> {
    while (this.#waiting.length > 0) {
      const lines = this.#waiting;
      [this.#waiting, this.#characters] = [[], 0];
      await this.#write(`${lines.join("\n")}\n`, this.#closed.signal).catch((error) =>
        this.#drop(lines.length, this.#closed.signal.aborted ? "its reader has stalled" : messageOf(error)),
      );
    }
    this.#writing = undefined;
  }

  #drop(lines: number, cause: string): void {
    this.dropped += lines;
    this.cause = cause;
  }
}

/** Node makes a pipe non-blocking, so a full one says EAGAIN. A file or a terminal blocks a thread of the pool alone. */
function toDescriptor(fd: number): Write {
  return async (text, signal) => {
    for (let rest = Buffer.from(text); rest.length > 0; ) {
      try {
        rest = rest.subarray((await promisify(write)(fd, rest)).bytesWritten);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
        await sleep(RETRY_MS, undefined, { signal });
      }
    }
  };
}

/** A file is opened for each batch of lines, so it may be moved, removed or truncated at any time. */
function toPath(path: string): Write {
  try {
    // Opened for reading too, a named pipe outlasts its readers.
    if (statSync(path, { throwIfNoEntry: false })?.isFIFO())
      return toDescriptor(openSync(path, constants.O_RDWR | constants.O_NONBLOCK));
    closeSync(openSync(path, "a", FILE_MODE));
  } catch (error) {
    throw new UserError(`cannot write the access log: ${messageOf(error)}`);
  }
  return async (text) => {
    await appendFile(path, text, { mode: FILE_MODE });
    await sleep(RETRY_MS);
  };
}

export class Logs {
  /** What the Worker puts before each line of the access log. No hook that prints a visitor's text can match it. */
  readonly accessMark: string | undefined;
  readonly #stdout = new Log("standard output", toDescriptor(process.stdout.fd));
  readonly #stderr = new Log("standard error", toDescriptor(process.stderr.fd));
  readonly #access: Log | undefined;
  readonly #timer: NodeJS.Timeout;

  constructor(accessLog: string | undefined) {
    if (accessLog !== undefined) {
      const isStdout = accessLog === "-" || accessLog === "/dev/stdout";
      this.#access = isStdout ? this.#stdout : new Log(accessLog, toPath(accessLog));
      this.accessMark = `${randomBytes(8).toString("hex")} `;
    }
    this.#timer = setInterval(() => this.#reportDrops(), REPORT_EVERY_MS).unref();
  }

  readonly say = (message: string): void => this.#stderr.add(message);

  readonly read = (stdout: Readable, stderr: Readable): void => {
    const mark = this.accessMark;
    eachLine(stderr, (line) => CONSEQUENCES.test(line) || this.say(line));
    eachLine(stdout, (line) =>
      mark && line.startsWith(mark) ? this.#access?.add(line.slice(mark.length)) : this.#stdout.add(line),
    );
  };

  dropped(): SupervisorFigures["droppedLines"] {
    const access = this.#access === this.#stdout ? undefined : this.#access?.dropped;
    return { stdout: this.#stdout.dropped, stderr: this.#stderr.dropped, access };
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.all([this.#stdout.close(), this.#access?.close()]);
    this.#reportDrops();
    await this.#stderr.close();
  }

  #reportDrops(): void {
    for (const log of [this.#stdout, this.#access, this.#stderr]) {
      if (!log || log.dropped === log.reported) continue;
      const lines = log.dropped - log.reported;
      log.reported = log.dropped;
      this.say(`merlon: dropped ${lines} ${lines === 1 ? "line" : "lines"} of ${log.name}: ${log.cause}`);
    }
  }
}

/** readline would also end a line at U+2028, which a visitor can send and JSON leaves as it is. */
function eachLine(stream: Readable, take: (line: string) => void): void {
  let unfinished = "";
  stream
    .setEncoding("utf8")
    .on("data", (text: string) => {
      const lines = (unfinished + text).split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines) take(line);
    })
    .on("end", () => unfinished && take(unfinished));
}
