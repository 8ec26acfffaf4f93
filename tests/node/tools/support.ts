import { stringify } from "smol-toml";
import { folderWith, merlon } from "../../support/cli.ts";

/** Runs `merlon ARGS` in a new folder of these files. An object under a .toml or .json name is written in that format. */
export function merlonIn(files, args, options = {}) {
  const written = Object.entries(files).map(([name, content]) => {
    if (typeof content === "string" || content instanceof Uint8Array) return [name, content];
    return [name, name.endsWith(".toml") ? stringify(content) : JSON.stringify(content, null, 2)];
  });
  return merlon(args, { cwd: folderWith(Object.fromEntries(written)), ...options });
}

/** The same text as editors and shells save it. */
export const SAVED_FORMS = {
  "a byte-order mark": (text) => Buffer.from(`\ufeff${text}`),
  "UTF-16 with CRLF": (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"),
  "big-endian UTF-16": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
  "blank lines": (text) => Buffer.from(`\n${text.replaceAll("\n", "\n \n")}\n`),
};

/** Clears the screen, sets the window's title and reverses the text, in both the 7-bit and 8-bit forms. */
export const TERMINAL_ESCAPES = "\x1b[2J\x1b]0;owned\x07\x9b2J\u202e";

export const hasControls = (text) => /[\p{Cc}\u202e]/u.test(text.replaceAll("\n", ""));
