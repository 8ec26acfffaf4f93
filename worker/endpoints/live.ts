// The API for live changes. worker/live/wire.ts describes each route.
import * as v from "valibot";
import { YEAR_SECONDS } from "../config/bans.ts";
import { listOf, text, wholeNumber } from "../config/values.ts";
import { MAX_MESSAGE_LENGTH, quote } from "../lists/items.ts";
import {
  bannable,
  named,
  type Proposal,
  proposeCompilable,
  proposeEntries,
  Refusal,
  type Terms,
} from "../live/changes.ts";
import type { Write } from "../live/edits.ts";
import type { Live } from "../live/live.ts";
import { ask } from "../live/log.ts";
import { changesOf, type Draft, keyOf, keys, type LiveRecord, stamped } from "../live/records.ts";
import type * as Wire from "../live/wire.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import type { Policy } from "../policy/snapshot.ts";
import { addressSet, clientNetwork } from "../util/address.ts";
import { degraded, log, messageOf } from "../util/log.ts";
import { readJson } from "./json.ts";
import { newRoutes, type Routes } from "./routes.ts";

const MAX_ITEMS_A_CALL = 1000;
const OFF = "Live changes are off. Add `[live]` with `enabled = true` to merlon.toml, and deploy.";

const seconds = wholeNumber(1, YEAR_SECONDS);
const terms = { seconds: v.optional(seconds), reason: v.optional(text(200)) };
const items = v.optional(listOf(v.union([text(MAX_MESSAGE_LENGTH), v.number()]), MAX_ITEMS_A_CALL), []);
const SCHEMAS = {
  ban: v.strictObject({ address: text(100), ...terms, seconds }),
  list: v.strictObject({ add: items, remove: items, ...terms }),
  /** The file's own schemas check the rest. */
  part: v.looseObject(terms),
  mode: v.strictObject({ mode: v.picklist(["enforce", "observe", "bypass"]), ...terms }),
  underAttack: v.strictObject({ ...terms, seconds }),
  feed: v.strictObject({ accept: v.optional(v.boolean(), false) }),
};

function termsOf({ seconds, reason }: Wire.Terms): Terms {
  return { until: seconds && Date.now() + seconds * 1000, reason: reason || undefined };
}

export function liveRoutes(policy: Policy, live: Live | undefined): Routes {
  const { config } = policy;

  function layer(): Live {
    if (!live) throw new Refusal(OFF, 404);
    return live;
  }

  function enabled(): Live {
    if (!config.live.enabled) throw new Refusal(OFF, 404);
    return layer();
  }

  async function reaching<Answer>(call: Promise<Answer>, outcome: string): Promise<Answer> {
    return call.catch((error) => {
      degraded("live-log", error);
      throw new Refusal(`${outcome}: ${messageOf(error)}.`, 503);
    });
  }

  /** Every record in force, as of this call. */
  async function current(exchange: Exchange): Promise<LiveRecord[]> {
    await sync(exchange);
    return layer().state.current(Date.now());
  }

  const sync = (exchange: Exchange) =>
    reaching(layer().log.sync(exchange.env), "The live log cannot be read");

  async function write(exchange: Exchange, change: Write): Promise<number> {
    const call = layer().log.write(exchange.env, change);
    const written = await reaching(call, "The change may not have been made, so send it again");
    if ("refused" in written) throw new Refusal(written.refused, 409);
    return written.seq ?? 0;
  }

  async function make(exchange: Exchange, { put, reverts, warnings }: Proposal): Promise<Response> {
    if (put.length === 0) return Response.json({ warnings } satisfies Wire.ChangeAnswer);
    const remove = Array.from(reverts ?? [], ([draft, id]): [string, string] => [keyOf(draft), id]);
    const seq = await write(exchange, { put: put.filter((draft) => !reverts?.has(draft)), remove });
    const [change] = changesOf(put.map((draft) => stamped(draft, seq)));
    log("live-change", { change: summary(change), ip: exchange.facts.clientIp });
    return Response.json({
      change,
      warnings: [...warnings, ...aboutMode(exchange, put)],
    } satisfies Wire.ChangeAnswer);
  }

  function aboutMode({ env }: Exchange, [draft]: Draft[]): string[] {
    const isForced = policy.isModeForced(env);
    if (draft?.kind === "mode")
      return isForced ? ["MERLON_MODE is set, and overrides this until it is removed."] : [];
    const mode = isForced
      ? env.MERLON_MODE?.trim().toLowerCase()
      : (layer().state.at(Date.now()).mode ?? config.mode);
    const stops = draft?.kind === "ban" || draft?.kind === "rule" || draft?.kind === "under-attack";
    return stops && mode !== "enforce" ? [`The mode is ${mode}, so this stops nobody.`] : [];
  }

  async function undo(
    exchange: Exchange,
    isMeant: (record: LiveRecord) => boolean,
    missing: () => string,
  ): Promise<Response> {
    const records = (await current(exchange)).filter((record) => record.kind !== "feed" && isMeant(record));
    if (records.length === 0) throw new Refusal(missing(), 404);
    await write(exchange, { remove: records.map((record) => [keyOf(record), record.id]) });
    const undone = changesOf(records);
    log("live-undo", { changes: undone.map(summary), ip: exchange.facts.clientIp });
    const warnings = undone.flatMap((change) => (change.kind === "ban" ? widerBans(change.address) : []));
    return Response.json({ undone, warnings } satisfies Wire.UndoAnswer);
  }

  const undoKey = (exchange: Exchange, key: string, missing: () => string) =>
    undo(exchange, (record) => keyOf(record) === key, missing);

  /** Only a warning hangs on this, so a log that cannot be read does not stop the ban. */
  async function aboutEarlier(ban: Draft & Wire.Ban, exchange: Exchange): Promise<string[]> {
    const records = await current(exchange).catch(() => []);
    const until = records.find((record) => keyOf(record) === keyOf(ban))?.until;
    if (!until) return [];
    const end = `${new Date(until).toISOString().slice(0, 19)}Z`;
    return [
      `This replaces ${until > ban.until ? "a longer" : "an earlier"} ban on ${ban.address}, which was to end at ${end}.`,
    ];
  }

  const widerBans = (address: string) =>
    layer()
      .state.bans.covering(address, Date.now())
      .map((ban) => `The ban on ${ban.address} still covers ${address}.`);

  async function makeCompilable(exchange: Exchange, kind: "rule" | "exception"): Promise<Response> {
    const { state } = enabled();
    const { seconds, reason, ...part } = await readJson(exchange, SCHEMAS.part);
    const subject =
      kind === "rule"
        ? { kind, rule: await named(part) }
        : { kind, exception: part as Wire.ExceptionChange["exception"] };
    await sync(exchange);
    return make(exchange, proposeCompilable(policy, state, { ...subject, ...termsOf({ seconds, reason }) }));
  }

  async function limited(exchange: Exchange) {
    enabled();
    const listing = reaching(
      ask(exchange.env, "limited", (object) => object.limited()),
      "The list cannot be read",
    );
    const [entries] = await Promise.all([listing, sync(exchange)]);
    return entries.filter(({ key, generation }) => generation === enabled().limits?.generationOf(key));
  }

  const routes = newRoutes();
  routes.onError((error, c) => {
    if (!(error instanceof Refusal)) throw error;
    return c.json({ error: error.message }, error.status);
  });

  return routes
    .get("/changes", async (c) => {
      const records = live ? await current(c.var.exchange) : [];
      const changes = changesOf(records.filter((record) => !(record.kind === "ban" && record.offence)));
      return c.json({ enabled: config.live.enabled, changes } satisfies Wire.ChangesAnswer);
    })
    .delete("/changes/:id", (c) => {
      const id = c.req.param("id");
      // A rule's own id will do, unless a change has the same one.
      const isRule = (record: LiveRecord) =>
        keyOf(record) === keys.rule(id) &&
        ![...layer().state.records.values()].some((each) => each.id === id);
      return undo(
        c.var.exchange,
        (record) => record.id === id || isRule(record),
        () => `No change in force has the id ${quote(id)}.`,
      );
    })

    .get("/bans", async (c) => {
      const address = parameter(c.var.exchange, "address");
      const records = await current(c.var.exchange);
      const bans =
        address === null
          ? records.filter(({ kind }) => kind === "ban")
          : layer().state.bans.covering(bannable(address), Date.now());
      return c.json({ bans: changesOf(bans) as Wire.Ban[] } satisfies Wire.BansAnswer);
    })
    .post("/bans", async (c) => {
      enabled();
      const asked = await readJson(c.var.exchange, SCHEMAS.ban);
      const ban = { kind: "ban", address: bannable(asked.address), ...termsOf(asked) } as Draft & Wire.Ban;
      const warnings = [...(await aboutEarlier(ban, c.var.exchange)), ...aboutBan(ban, c.var.exchange)];
      return make(c.var.exchange, { put: [ban], warnings });
    })
    .delete("/bans", (c) => {
      layer();
      const written = parameter(c.var.exchange, "address");
      if (written === null) throw new Refusal("Name the ban, as in ?address=198.51.100.7.");
      const address = bannable(written);
      return undoKey(c.var.exchange, keys.ban(address), () =>
        [`There is no ban on exactly ${address}.`, ...widerBans(address)].join(" "),
      );
    })

    .post("/lists/:name", async (c) => {
      const { state } = enabled();
      const asked = await readJson(c.var.exchange, SCHEMAS.list);
      await sync(c.var.exchange);
      state.at(Date.now());
      return make(c.var.exchange, proposeEntries(policy, state, c.req.param("name"), asked, termsOf(asked)));
    })
    .post("/exceptions", (c) => makeCompilable(c.var.exchange, "exception"))
    .post("/rules", (c) => makeCompilable(c.var.exchange, "rule"))
    .delete("/rules/:id", (c) => {
      const id = c.req.param("id");
      return undoKey(
        c.var.exchange,
        keys.rule(id),
        () => `No live rule has the id ${quote(id)}. The file's rules change only in the file.`,
      );
    })

    .put("/mode", async (c) => {
      enabled();
      const asked = await readJson(c.var.exchange, SCHEMAS.mode);
      return make(c.var.exchange, {
        put: [{ kind: "mode", mode: asked.mode, ...termsOf(asked) }],
        warnings: [],
      });
    })
    .delete("/mode", (c) => undoKey(c.var.exchange, "mode", () => "No live mode is set."))
    .put("/under-attack", async (c) => {
      enabled();
      const draft = { kind: "under-attack", ...termsOf(await readJson(c.var.exchange, SCHEMAS.underAttack)) };
      return make(c.var.exchange, { put: [draft as Draft], warnings: [] });
    })
    .delete("/under-attack", (c) => undoKey(c.var.exchange, "under-attack", () => "The switch is not on."))

    .get("/limited", async (c) =>
      c.json({ limited: (await limited(c.var.exchange)).map(publicly) } satisfies Wire.LimitedAnswer),
    )
    .delete("/limited", async (c) => {
      const { exchange } = c.var;
      enabled();
      const [key, written] = [parameter(exchange, "key"), parameter(exchange, "address")];
      if ((key === null) === (written === null))
        throw new Refusal("Name the client with either ?address= or ?key=.");
      const address = written === null ? undefined : bannable(written);
      // A counter is kept for a whole IPv6 /64, from any part of which the refused request may have come.
      const isMeant = address && within(address.includes("/") ? address : clientNetwork(address));
      const freed = (await limited(exchange)).filter((each) =>
        isMeant ? isMeant(each.address) : each.key === key,
      );
      if (freed.length === 0)
        throw new Refusal(`${address ?? "That key"} is not known to be rate-limited.`, 404);
      // It must outlast the counter that it replaces.
      const put = freed.map(
        (each): Draft => ({ kind: "pardon", ...publicly(each), until: each.until + each.periodMs }),
      );
      await write(exchange, { put });
      log("live-change", { freed: freed.map(publicly), ip: exchange.facts.clientIp });
      return c.json({ freed: freed.map(publicly) } satisfies Wire.FreedAnswer);
    })

    .get("/feeds", async (c) => {
      if (live) await sync(c.var.exchange);
      return c.json({ feeds: live?.feeds.statuses() ?? [] } satisfies Wire.FeedsAnswer);
    })
    .post("/feeds/:name", async (c) => {
      const { exchange } = c.var;
      const name = c.req.param("name");
      if (!config.lists.feeds.has(name))
        throw new Refusal(`The file has no list ${quote(name)} with a \`url\`.`, 404);
      const { accept } = await readJson(exchange, SCHEMAS.feed, {});
      const status = await reaching(
        layer().feeds.refresh(name, accept ? "accept" : "now", exchange),
        "The feed was not refreshed",
      );
      if (!status?.error) return c.json(status);
      const meanwhile = status.items
        ? "The last good copy stays in use."
        : "It has never loaded, so it is empty.";
      return c.json({ ...status, error: `${status.error}. ${meanwhile}` }, 502);
    });
}

const within = (range: string) => (ip: string | undefined) => ip !== undefined && addressSet([range])(ip);
const parameter = ({ facts }: Exchange, name: string) => new URLSearchParams(facts.query).get(name);
const publicly = ({ key, rule, address, until }: Wire.Limited): Wire.Limited => ({
  key,
  rule,
  address,
  until,
});

/** A log line stays short, however many items a change has. */
const summary = (change: Wire.Change | undefined) =>
  change?.kind === "list"
    ? { ...change, add: change.add.slice(0, 10), remove: change.remove.slice(0, 10) }
    : change;

function aboutBan({ address }: Wire.Ban, { facts }: Exchange): string[] {
  if (within(address)(facts.clientIp))
    return ["This covers the address that you are calling from. The dashboard and the API stay open to you."];
  if (!address.includes(":") || address.includes("/")) return [];
  return [`An IPv6 client can usually move within ${clientNetwork(address)}. Ban that to hold it.`];
}
