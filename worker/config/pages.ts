import * as v from "valibot";
import { PLACEHOLDER } from "../http/pages.ts";
import type { ConfigProblem } from "./problems.ts";
import { suggest } from "./suggest.ts";
import { described, flag, text } from "./values.ts";

export const PAGE_NAMES = ["block", "challenge", "error"] as const;
export const MAX_PAGE_LENGTH = 128 * 1024;

const KEYS = ["request_id", "status", "title", "contact", "message"];

const page = (description: string) =>
  v.optional(
    described(
      v.union([
        v.pipe(text(MAX_PAGE_LENGTH), v.regex(/</, 'must be HTML; for a file, write { file = "page.html" }')),
        v.strictObject({ file: v.string() }),
      ]),
      description,
    ),
  );

export const pagesSchema = v.optional(
  described(
    v.strictObject({
      block: page("For a blocked, banned or rate-limited visitor."),
      challenge: page("Around the challenge, which goes where it says {{message}}."),
      error: page("For Merlon's own 5xx answers, as when the origin is down."),
      origin_errors: flag(false, "Show the `error` page in place of the origin's own 5xx pages too."),
    }),
    "Your own HTML in place of Merlon's pages, as text or as { file = ... }.",
  ),
  {},
);

export type Pages = Partial<Record<(typeof PAGE_NAMES)[number], string>> & { origin_errors: boolean };

export function settlePages(written: v.InferOutput<typeof pagesSchema>, problems: ConfigProblem[]): Pages {
  const pages: Pages = { origin_errors: written.origin_errors };
  for (const name of PAGE_NAMES) {
    const page = written[name];
    if (typeof page !== "object") {
      pages[name] = page;
      const [, unknown] =
        [...(page ?? "").matchAll(PLACEHOLDER)].find(([, key = ""]) => !KEYS.includes(key)) ?? [];
      if (unknown)
        problems.push({
          path: ["pages", name],
          message: `nothing fills in {{${unknown}}}`,
          hint: suggest(unknown, KEYS),
        });
    } else {
      const hint = "Give the HTML as text, or build with `merlon check --emit`.";
      problems.push({ path: ["pages", name], message: "only the `merlon` command reads files", hint });
    }
  }
  if (pages.challenge !== undefined && !/\{\{\s*message\s*\}\}/.test(pages.challenge)) {
    const message = "this page must hold {{message}}, which stands for the check and its script";
    problems.push({ path: ["pages", "challenge"], message });
  }
  if (written.origin_errors && written.error === undefined)
    problems.push({ path: ["pages", "origin_errors"], message: "there is no `error` page to show" });
  return pages;
}
