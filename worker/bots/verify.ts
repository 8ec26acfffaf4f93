// Settles whether a request is from a verified bot: by Cloudflare's word, by its name and address, or by its signature.
import type { Bot } from "../config/bots.ts";
import type { Filling, LiveLists } from "../engine/live-lists.ts";
import type { BotVerdict, RequestFacts } from "../pipeline/facts.ts";
import type { RequestStep } from "../pipeline/runner.ts";
import { claimOf, importKeys, isGenuine } from "./signature.ts";

const NO_BOT: BotVerdict = { category: "", signed: false };
const UNSETTLED: BotVerdict = { category: undefined, signed: false };

export function compileBots(bots: readonly Bot[], lists: LiveLists | undefined): RequestStep {
  const imported = new WeakMap<Filling, Map<string, CryptoKey>>();
  const hasSigners = bots.some(({ signer }) => signer);
  const tokens = bots.flatMap((bot) => bot.tokens);
  // One search dismisses nearly every User-Agent.
  const anyToken = new RegExp(tokens.map((token) => token.replace(/\W/g, "\\$&")).join("|") || "^$", "i");

  function byAddress({ headers, clientIp, lists: version }: RequestFacts): BotVerdict {
    const userAgent = headers.get("user-agent") ?? "";
    if (!anyToken.test(userAgent)) return NO_BOT;
    const lower = userAgent.toLowerCase();
    let verdict = NO_BOT;
    for (const { category, tokens, ranges } of bots) {
      if (!ranges || !tokens.some((token) => lower.includes(token))) continue;
      if (clientIp !== undefined && lists?.covers(ranges, clientIp, version))
        return { category, signed: false };
      if (clientIp === undefined || !lists?.filling(ranges, version)) verdict = UNSETTLED;
    }
    return verdict;
  }

  async function bySignature(facts: RequestFacts): Promise<BotVerdict | undefined> {
    const claim = claimOf(facts);
    const { category, signer } = bots.find((bot) => claim && bot.signer?.agent === claim.agent) ?? {};
    if (!claim || !signer) return undefined;
    const filling = lists?.filling(signer.keys, facts.lists);
    if (!filling) return UNSETTLED;
    const { items } = filling;
    const keys =
      imported.get(filling) ??
      (await importKeys(typeof items === "string" ? items.split("\0") : items.map(String)));
    imported.set(filling, keys);
    return (await isGenuine(claim, keys)) ? { category, signed: true } : undefined;
  }

  return ({ facts }) => {
    const word = byCloudflare(facts);
    const verdict = word ?? byAddress(facts);
    facts.bot = verdict;
    if (word || !hasSigners || !facts.headers.has("signature-input")) return undefined;
    return bySignature(facts).then((signed) => {
      if (signed?.category || (signed && !verdict.category)) facts.bot = signed;
    });
  };
}

/** Every plan is told the category. Only Bot Management is told the rest. */
export function byCloudflare({ cf }: RequestFacts): BotVerdict | undefined {
  const { verifiedBotCategory, botManagement: told } = (cf ?? {}) as {
    verifiedBotCategory?: string;
    botManagement?: { verifiedBot?: boolean; signedAgent?: boolean };
  };
  const category = verifiedBotCategory || (told?.verifiedBot && "Other");
  return category ? { category, signed: told?.signedAgent === true } : undefined;
}
