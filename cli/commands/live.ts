import type { parseArgs } from "node:util";
import { suggest } from "../../worker/config/suggest.ts";
import type * as Wire from "../../worker/live/wire.ts";
import { defineCommand, UserError } from "../command.ts";
import { changeLines, describeFeed, list, report, timeOf } from "../live/render.ts";
import {
  type Call,
  SITE_HELP,
  SITE_OPTIONS,
  secondsOf,
  siteAt,
  TERMS_OPTIONS,
  termsOf,
} from "../live/site.ts";

const OPTIONS = {
  ...SITE_OPTIONS,
  ...TERMS_OPTIONS,
  id: { type: "string" },
  limit: { type: "string" },
  skip: { type: "string", multiple: true },
  where: { type: "string" },
  accept: { type: "boolean" },
} as const;
type Options = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>["values"];

interface Action {
  /** Its arguments. A last word that ends in dots may be repeated, and one in brackets left out. */
  usage: string;
  options?: (keyof Options)[];
  run(call: Call, args: string[], options: Options): Promise<number>;
}

const TERMS = ["for", "reason"] as const;
const segment = (text = "") => encodeURIComponent(text);

async function change(call: Call, options: Options, method: string, path: string, body?: object) {
  return report(
    await call<Wire.ChangeAnswer | Wire.UndoAnswer>(method, path, body && { ...termsOf(options), ...body }),
    options.json,
  );
}

const editList = (way: "add" | "remove"): Action => ({
  usage: "LIST ITEM...",
  options: [...TERMS],
  run: (call, [name, ...items], options) =>
    change(call, options, "POST", `lists/${segment(name)}`, { [way]: items }),
});

const describeLimited = ({ address = "no address", rule, until, key }: Wire.Limited) =>
  `${address}  by ${rule} until ${timeOf(until)}  key ${key}`;

const ACTIONS: Record<string, Action> = {
  changes: {
    usage: "",
    async run(call, _, { json }) {
      const answer = await call<Wire.ChangesAnswer>("GET", "changes");
      return list(
        answer,
        json,
        changeLines(answer.changes),
        answer.enabled ? "There are no live changes." : "[live] is off on this site.",
      );
    },
  },
  undo: {
    usage: "ID",
    run: (call, [id], options) => change(call, options, "DELETE", `changes/${segment(id)}`),
  },
  add: editList("add"),
  remove: editList("remove"),
  rule: {
    usage: "ACTION EXPRESSION",
    options: [...TERMS, "id", "limit", "skip"],
    run: (call, [action, expression], options) =>
      change(call, options, "POST", "rules", {
        id: options.id,
        action,
        expression,
        ratelimit: options.limit === undefined ? undefined : rateLimitOf(options.limit),
        action_parameters: options.skip && { rules: { any: options.skip } },
      }),
  },
  except: {
    usage: "FIELD...",
    options: [...TERMS, "where"],
    run: (call, fields, options) =>
      change(call, options, "POST", "exceptions", { expression: options.where, fields }),
  },
  mode: {
    usage: "MODE",
    options: [...TERMS],
    run: (call, [mode], options) =>
      mode === "file"
        ? change(call, options, "DELETE", "mode")
        : change(call, options, "PUT", "mode", { mode }),
  },
  "under-attack": {
    usage: "[on|off]",
    options: [...TERMS],
    run(call, [state = "on"], options) {
      if (state === "off") return change(call, options, "DELETE", "under-attack");
      if (state !== "on") throw new UserError(`merlon live under-attack takes on or off, not "${state}".`);
      return change(call, options, "PUT", "under-attack", termsOf(options, "1h"));
    },
  },
  limited: {
    usage: "",
    async run(call, _, { json }) {
      const answer = await call<Wire.LimitedAnswer>("GET", "limited");
      return list(answer, json, answer.limited.map(describeLimited), "Nobody is rate-limited.");
    },
  },
  free: {
    usage: "ADDRESS|KEY",
    async run(call, [client = ""], { json }) {
      const query = new URLSearchParams({ [/^[\da-f]{32}$/.test(client) ? "key" : "address"]: client });
      const answer = await call<Wire.FreedAnswer>("DELETE", `limited?${query}`);
      return list(
        answer,
        json,
        answer.freed.map(({ address, key, rule }) => `Freed ${address ?? key} from ${rule}.`),
        "",
      );
    },
  },
  feeds: {
    usage: "",
    async run(call, _, { json }) {
      const answer = await call<Wire.FeedsAnswer>("GET", "feeds");
      return list(answer, json, answer.feeds.map(describeFeed), "No list has a url.");
    },
  },
  refresh: {
    usage: "LIST",
    options: ["accept"],
    async run(call, [name], { json, accept }) {
      const status = await call<Wire.FeedStatus>("POST", `feeds/${segment(name)}`, { accept });
      return list(status, json, [describeFeed(status)], "");
    },
  },
};

function rateLimitOf(limit: string) {
  const [, requests, period] = /^(\d+)\/(.+)$/.exec(limit) ?? [];
  if (period === undefined)
    throw new UserError(`--limit takes requests and a time, such as 10/1m, not "${limit}".`);
  return { requests_per_period: Number(requests), period: secondsOf("limit", period) };
}

export const command = defineCommand({
  help: `
Usage: merlon live [ACTION] [options]

Changes a running site with no deploy. It needs [live], and the token in MERLON_ADMIN_TOKEN.
With no action it lists the changes in force. For bans, see \`merlon ban --help\`.

  undo ID                   Undo any change. A rule's own id will do
  add LIST ITEM...          Add to a list that the file declares
  remove LIST ITEM...       Take entries out of one
  rule ACTION EXPRESSION    Add a block, challenge, log or skip rule
      --id ID               Name it
      --limit 10/1m         Act only on an address that sends more than this
      --skip RULE           For a skip: the rule to pass over. Default: the custom rules
  except FIELD...           Keep the attack score off these fields
      --where EXPRESSION    Default: on every request
  mode MODE                 enforce, observe or bypass; or file, to drop the live mode
  under-attack [on|off]     Challenge every visitor. Default: on, for 1h
  limited                   List who is rate-limited
  free ADDRESS|KEY          Give one of them a new count
  feeds                     Show each feed's last good copy
  refresh LIST              Fetch a feed now
      --accept              Take it even if it is very unlike the last

  --for TIME       Undo the change after 90s, 15m, 12h or 7d. Default: never
  --reason TEXT    Kept with the change
${SITE_HELP}

Examples:
  merlon live rule block 'http.user_agent contains "BadBot"' --for 1d --site https://example.com
  merlon live except form.content --where 'http.request.uri.path eq "/post"' --site https://example.com`,
  options: OPTIONS,
  positionals: [0, 1002],

  async run(options, [name = "changes", ...args]) {
    const action = Object.hasOwn(ACTIONS, name) ? ACTIONS[name] : undefined;
    if (!action)
      throw new UserError(
        `merlon live: there is no action "${name}". ${suggest(name, Object.keys(ACTIONS))}`,
      );
    const words = action.usage.split(" ").filter(Boolean);
    const least = words.filter((word) => !word.startsWith("[")).length;
    if (args.length < least || (args.length > words.length && !action.usage.endsWith("...")))
      throw new UserError(`Usage: merlon live ${name} ${action.usage}`.trim());
    const known: string[] = ["site", "json", ...(action.options ?? [])];
    const stray = Object.keys(options).find((option) => !known.includes(option));
    if (stray) throw new UserError(`merlon live ${name} takes no --${stray}.`);
    return action.run(siteAt(options.site), args, options);
  },
});
