// `[bots]`: who counts as a verified bot, and the two rules that it can stand for.
import * as v from "valibot";
import type { ConfigLists, Feed } from "./lists.ts";
import type { ConfigProblem } from "./problems.ts";
import { PHASES, type Rule } from "./rules.ts";
import { suggest } from "./suggest.ts";
import { described, flag, listOf, text } from "./values.ts";

// Cloudflare's names for them.
const [SEARCH, AI_CRAWLER, AI_SEARCH, AI_ASSISTANT] = [
  "Search Engine Crawler",
  "AI Crawler",
  "AI Search",
  "AI Assistant",
];
const ANTHROPIC = ["anthropic", "https://claude.com/crawling/bots.json"] as const;

interface Definition {
  category: string;
  /** What its User-Agent holds. Default: its name. */
  tokens?: string[];
  /** Its operator's published ranges. Bots that share them name one list. */
  ranges?: string | readonly [list: string, url: string];
  /** The origin that it names in Signature-Agent. */
  agent?: string;
}

/** One with neither `ranges` nor `agent` cannot be verified, but can still be blocked by its name. */
export const KNOWN_BOTS: Record<string, Definition> = {
  googlebot: {
    category: SEARCH,
    tokens: ["googlebot", "googleother", "storebot-google"],
    ranges: "https://developers.google.com/static/crawling/ipranges/common-crawlers.json",
  },
  bingbot: { category: SEARCH, ranges: "https://www.bing.com/toolbox/bingbot.json" },
  applebot: { category: SEARCH, ranges: "https://search.developer.apple.com/applebot.json" },
  duckduckbot: { category: SEARCH, ranges: "https://duckduckgo.com/duckduckbot.json" },
  gptbot: { category: AI_CRAWLER, ranges: "https://openai.com/gptbot.json" },
  claudebot: { category: AI_CRAWLER, ranges: ANTHROPIC },
  ccbot: { category: AI_CRAWLER, ranges: "https://index.commoncrawl.org/ccbot.json" },
  amazonbot: { category: AI_CRAWLER },
  bytespider: { category: AI_CRAWLER },
  "meta-externalagent": { category: AI_CRAWLER },
  "oai-searchbot": { category: AI_SEARCH, ranges: "https://openai.com/searchbot.json" },
  "claude-searchbot": { category: AI_SEARCH, ranges: ANTHROPIC },
  perplexitybot: { category: AI_SEARCH, ranges: "https://www.perplexity.com/perplexitybot.json" },
  "chatgpt-user": { category: AI_ASSISTANT, ranges: "https://openai.com/chatgpt-user.json" },
  "claude-user": { category: AI_ASSISTANT, ranges: ANTHROPIC },
  "perplexity-user": { category: AI_ASSISTANT, ranges: "https://www.perplexity.com/perplexity-user.json" },
  "chatgpt-agent": { category: AI_ASSISTANT, tokens: [], agent: "https://chatgpt.com" },
};

const GROUPS: Record<string, string> = {
  search: SEARCH,
  "ai-crawlers": AI_CRAWLER,
  "ai-search": AI_SEARCH,
  "ai-assistants": AI_ASSISTANT,
};

const MAX_OWN_BOTS = 16;
const REFRESH_SECONDS = 21_600;
const DIRECTORY_PATH = "/.well-known/http-message-signatures-directory";

const ownBot = v.pipe(
  v.strictObject({
    category: v.optional(
      described(
        v.pipe(text(64), v.regex(/^[\w &-]+$/, "must be a few words")),
        "Its `cf.verified_bot_category`.",
      ),
      "Other",
    ),
    user_agent: v.optional(
      described(
        v.pipe(
          text(64),
          v.regex(/^[ !#-[\]-~]{3,}$/, "must be three or more ASCII characters, with no quote or backslash"),
        ),
        "Text that its User-Agent holds, in any case.",
      ),
    ),
    ranges: v.optional(described(text(64), "The name of the list that holds its addresses.")),
    signature_agent: v.optional(
      described(
        v.pipe(
          text(300),
          v.check(
            (url) => /^https?:\/\/[^/?#@]+\/?$/i.test(url) && URL.canParse(url),
            'must be an origin, such as "https://agent.example"',
          ),
        ),
        "For Web Bot Auth: the origin that publishes its keys.",
      ),
    ),
  }),
  v.check(
    ({ user_agent, ranges, signature_agent }) =>
      !user_agent === !ranges && Boolean(ranges ?? signature_agent),
    "give `user_agent` together with `ranges`, or `signature_agent`, or all three",
  ),
);

const names = (description: string) => v.optional(described(listOf(text(64), 64), description), []);

export const botsSchema = v.optional(
  v.strictObject({
    verify: names("Built-in bots or groups, whose published ranges and keys are then fetched."),
    block: names("Built-in bots or groups to block, verified or not."),
    block_impostors: flag(false, "Block a client that names a crawler in `verify` but is not it."),
    own: v.optional(
      v.pipe(
        v.record(v.pipe(text(40), v.regex(/^[a-z0-9_]+$/, "a bot's name holds only a-z, 0-9 and _")), ownBot),
        v.maxEntries(MAX_OWN_BOTS, `there may be ${MAX_OWN_BOTS} bots of your own at most`),
      ),
      {},
    ),
  }),
);
type WrittenBots = v.InferOutput<typeof botsSchema>;

/** A bot that can be verified. */
export interface Bot {
  category: string;
  /** In lower case. */
  tokens: string[];
  /** The list of its addresses. */
  ranges?: string | undefined;
  /** Its Signature-Agent, and the list that holds that origin's keys. */
  signer?: { agent: string; keys: string } | undefined;
}

/** Adds each bot's feeds to `lists`. `bots` is undefined without the table. */
export function settleBots(
  written: WrittenBots,
  lists: ConfigLists,
  problems: ConfigProblem[],
): { bots: Bot[] | undefined; rules: Rule[] } {
  if (!written) return { bots: undefined, rules: [] };

  /** A list of that name in the file stands in for the feed. */
  function feed(name: string, source: Pick<Feed, "url" | "kind" | "format" | "follows">): string {
    const list = `bots.${name.replaceAll("-", "_")}`;
    const kind = lists.values[list]?.kind;
    if (kind === undefined) {
      lists.values[list] = { kind: source.kind, items: [] };
      lists.feeds.set(list, { ...source, refresh: REFRESH_SECONDS, steady: true });
    } else if (kind !== source.kind)
      problems.push({
        path: ["lists", list],
        message: `[bots] needs this list to be of kind "${source.kind}"`,
      });
    return list;
  }

  function signerOf(name: string, origin: string | undefined): Bot["signer"] {
    if (origin === undefined) return undefined;
    const agent = new URL(origin).origin;
    return {
      agent,
      keys: feed(`${name}.keys`, { url: agent + DIRECTORY_PATH, kind: "string", format: "keys" }),
    };
  }

  const known = select(written, "verify", problems).flatMap(
    ([name, { category, tokens = [name], ranges, agent }]): Bot[] => {
      if (!ranges && !agent) {
        if (written.verify.includes(name))
          problems.push({
            path: ["bots", "verify"],
            message: `Merlon knows no published ranges for ${name}, so it can only be blocked`,
          });
        return [];
      }
      const [list, url] = typeof ranges === "string" ? [name, ranges] : (ranges ?? []);
      // Operators move these files, and a release of Merlon cannot keep up.
      return [
        {
          category,
          tokens,
          ranges: list && url && feed(list, { url, kind: "ip", follows: true }),
          signer: signerOf(name, agent),
        },
      ];
    },
  );
  const own = Object.entries(written.own).map(
    ([name, { category, user_agent, ranges, signature_agent }]): Bot => {
      if (ranges !== undefined && lists.values[ranges]?.kind !== "ip")
        problems.push({
          path: ["bots", "own", name, "ranges"],
          message: `"${ranges}" is not a list of addresses in [lists]`,
        });
      return {
        category,
        tokens: user_agent ? [user_agent.toLowerCase()] : [],
        ranges,
        signer: signerOf(`own.${name}`, signature_agent),
      };
    },
  );
  const bots = [...own, ...known];
  return { bots, rules: [...blockRule(written, problems), ...impostorRule(written, bots, problems)] };
}

function select(written: NonNullable<WrittenBots>, key: "verify" | "block", problems: ConfigProblem[]) {
  const all = [...Object.keys(GROUPS), ...Object.keys(KNOWN_BOTS)];
  for (const [index, name] of written[key].entries()) {
    if (!all.includes(name))
      problems.push({
        path: ["bots", key, index],
        message: `there is no bot or group "${name}"`,
        hint: suggest(name, all),
      });
  }
  const isNamed = ([name, { category }]: [string, Definition]) =>
    written[key].some((each) => each === name || GROUPS[each] === category);
  return Object.entries(KNOWN_BOTS).filter(isNamed);
}

const claims = (tokens: string[]) => tokens.map((token) => `lower(http.user_agent) contains "${token}"`);

function ruleOf(key: string, id: string, description: string, expression: string): Rule {
  const rest = { enabled: true, acknowledge_missing_fields: false, phase: PHASES.custom };
  return { ...rest, id, description, expression, action: "block", path: ["bots", key] };
}

function blockRule(written: NonNullable<WrittenBots>, problems: ConfigProblem[]): Rule[] {
  const tests = select(written, "block", problems).flatMap(([name, { tokens = [name], agent }]) => [
    ...claims(tokens),
    ...(agent ? [`any(http.request.headers["signature-agent"][*] contains "${agent}")`] : []),
  ]);
  if (tests.length === 0) return [];
  // A crawler that cannot read robots.txt takes it that there are no rules.
  const expression = `(${tests.join(" or ")}) and http.request.uri.path ne "/robots.txt"`;
  return [ruleOf("block", "bots-block", "A bot that [bots] blocks", expression)];
}

function impostorRule(
  { block_impostors }: NonNullable<WrittenBots>,
  bots: Bot[],
  problems: ConfigProblem[],
): Rule[] {
  if (!block_impostors) return [];
  // An assistant may also run on its user's own machine, under the same name.
  const tests = claims(
    bots.filter(({ category }) => category !== AI_ASSISTANT).flatMap(({ tokens }) => tokens),
  );
  if (tests.length > 0)
    return [
      ruleOf(
        "block_impostors",
        "bots-impostor",
        "It names a crawler that it is not",
        `(${tests.join(" or ")}) and not cf.client.bot`,
      ),
    ];
  problems.push({
    path: ["bots", "block_impostors"],
    message: "no crawler is verified, so this would block nobody",
    hint: 'Add verify = ["search"].',
  });
  return [];
}

/** The fields that `[bots]` supplies. */
export const BOT_FIELDS = [
  "cf.client.bot",
  "cf.bot_management.verified_bot",
  "cf.bot_management.signed_agent",
  "cf.verified_bot_category",
];
