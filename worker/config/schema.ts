import * as v from "valibot";
import { isAddressOrBlock } from "../util/address.ts";
import { alertsSchema } from "./alerts.ts";
import { analyticsSchema } from "./analytics.ts";
import { bansSchema } from "./bans.ts";
import { beaconSchema } from "./beacon.ts";
import { type Bot, botsSchema } from "./bots.ts";
import { cacheSchema } from "./cache.ts";
import { clientsSchema } from "./clients.ts";
import { type ConfigLists, listsSchema } from "./lists.ts";
import { liveSchema } from "./live.ts";
import { originsSchema } from "./origins.ts";
import { type Pages, pagesSchema } from "./pages.ts";
import { presetsSchema } from "./presets.ts";
import { type RouteRule, type Rule, routeSchema, ruleSchema } from "./rules.ts";
import { speedtestSchema } from "./speedtest.ts";
import { described, flag, hostname, listOf, text, wholeNumber } from "./values.ts";
import { wafSchema } from "./waf.ts";

export const MAX_RULES = 20_000;

const challengeSchema = v.strictObject({
  difficulty: v.optional(
    described(wholeNumber(8, 24), "Zero bits that the proof of work needs. Each one doubles the work."),
    16,
  ),
  clearance_seconds: v.optional(
    described(wholeNumber(1, 31_536_000), "How long a solved challenge lasts."),
    1800,
  ),
});

const adminSchema = v.strictObject({
  host: v.optional(described(hostname, "Serve the dashboard and the API on this host name only.")),
});

const platformSchema = v.strictObject({
  bot_management: flag(
    false,
    "True if your Cloudflare plan fills in `cf.bot_management` and `cf.client.bot`.",
  ),
});

const geoipSchema = v.strictObject({
  files: v.optional(
    described(listOf(text(1024), 4), "For `merlon serve`: MaxMind DB files that say where a client is."),
    [],
  ),
  fields: v.optional(
    described(
      listOf(text(64), 32),
      "The fields that the files can fill. Merlon finds these as it reads them.",
    ),
    [],
  ),
});

const proxyAddress = v.pipe(
  v.string(),
  v.check(isAddressOrBlock, 'must be an address or a CIDR block, such as "10.0.0.0/8"'),
);

export const configSchema = v.strictObject({
  origin: v.optional(
    described(
      v.string(),
      'A URL, the name of a pool in [origins], or "none". Default: the site that this Worker is routed on.',
    ),
  ),
  mode: v.optional(
    described(
      v.picklist(["enforce", "observe"]),
      "`observe` records what the firewall would do, and does none of it.",
    ),
    "enforce",
  ),
  on_error: v.optional(
    described(v.picklist(["block", "allow"]), "What happens to a request during which the engine fails."),
    "block",
  ),
  contact: v.optional(
    described(text(200), "Shown on the block page, for visitors who were blocked by mistake."),
  ),
  trusted_proxies: v.optional(
    described(listOf(proxyAddress, 256), "Load balancers whose X-Forwarded-For is believed."),
    [],
  ),
  merge_slashes: flag(true, "Turn `//` in a path into `/`."),
  hooks: v.optional(
    described(
      v.pipe(text(1024), v.nonEmpty('must name a file, such as "hooks.ts"')),
      "A module of your own, relative to this file, with onRequest, onOriginRequest or onResponse.",
    ),
  ),
  admin: v.optional(adminSchema, {}),
  platform: v.optional(platformSchema, {}),
  live: liveSchema,
  bans: bansSchema,
  bots: botsSchema,
  geoip: v.optional(geoipSchema, {}),
  waf: wafSchema,
  presets: presetsSchema,
  challenge: v.optional(challengeSchema, {}),
  pages: pagesSchema,
  cache: cacheSchema,
  origins: originsSchema,
  beacon: beaconSchema,
  analytics: analyticsSchema,
  clients: clientsSchema,
  alerts: alertsSchema,
  speedtest: speedtestSchema,
  routes: v.optional(
    described(listOf(routeSchema, MAX_RULES), "The first route that matches picks the origin."),
    [],
  ),
  lists: v.optional(described(listsSchema, "Named lists, which expressions read as $name."), {}),
  rules: v.optional(
    described(
      listOf(ruleSchema, MAX_RULES),
      "Rules in Cloudflare's shape, run phase by phase and then in order.",
    ),
    [],
  ),
});

/** What `merlon.toml` holds. */
export type MerlonConfig = v.InferInput<typeof configSchema>;
export type WrittenConfig = v.InferOutput<typeof configSchema>;

/** A checked config, with every default filled in. */
export type Config = Omit<WrittenConfig, "bots" | "rules" | "routes" | "lists" | "pages"> & {
  pages: Pages;
  bots: Bot[] | undefined;
  rules: Rule[];
  routes: RouteRule[];
  lists: ConfigLists;
};
