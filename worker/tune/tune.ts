// From flagged requests to the few exceptions that cover those which look honest.
import { lenientPaths, normalisePath, parseAuthority } from "../http/url.ts";
import { type Alarm, isBare, setAside } from "./alarms.ts";
import {
  fieldMatches,
  fieldPatternsOf,
  MANY_NAMES,
  regexOf,
  type Template,
  templatesOf,
} from "./patterns.ts";
import type { HeldBack, HoldCause, Proposal, Sample, Scope, TuneAnswer } from "./wire.ts";

export interface TuneOptions {
  /** The owner says that the traffic is honest, so one request is enough. */
  trust: boolean;
  /** Empty for all. */
  hosts: readonly string[];
  pathPrefix: string;
  isCovered(alarm: Alarm): boolean;
}

const MIN_REQUESTS = 3;
/** Either is more than one attacker's visit. */
const MIN_CLIENTS = 3;
const MIN_SPAN_MS = 3_600_000;
const MAX_PROPOSALS = 50;
/** Paths, methods or fields in one proposal. */
const MAX_MERGED = 16;
const MAX_SAMPLES = 3;
const MAX_HELD_GROUPS = 20;

const HOLDS: Record<HoldCause, [explanation: string, trustable: boolean]> = {
  scanner: ["They came in a burst, or from a client that probed the site or named itself a scanner.", false],
  probe: ["They ask for a secret file near the site's root.", false],
  refused: ["The origin answered them with an error.", false],
  cut: ["Only the start of their path or method was kept.", false],
  bare: ["They hold little but the flagged text, as attacks do.", true],
  few: [`Fewer than ${MIN_REQUESTS} requests were alike.`, true],
  "few-clients": [
    `They could all be one person's attack, since fewer than ${MIN_CLIENTS} clients sent them.`,
    true,
  ],
};

/** Alarms of one host and source. Each method was seen with each template and each target. */
interface Group {
  methods: string[];
  templates: Template[];
  targets: string[];
  alarms: [Alarm, ...Alarm[]];
}

/** Why these could select nothing, starting with the option's name. */
export function filterFault(hosts: readonly string[], pathPrefix: string): string | undefined {
  if (hosts.some((host) => parseAuthority(host, "https")?.host !== host.toLowerCase()))
    return "host must be a name such as example.com, with no scheme or port.";
  return /^(?:\/[^*?]*)?$/.test(pathPrefix)
    ? undefined
    : "path must be the start of a path, such as /admin/.";
}

function largestGroups(alarms: Alarm[]): Pick<HeldBack, "groups" | "moreGroups"> {
  const all = largestFirst(grouped(alarms));
  return {
    groups: all.slice(0, MAX_HELD_GROUPS).map(scopeOf),
    moreGroups: Math.max(0, all.length - MAX_HELD_GROUPS),
  };
}

export function tune(
  all: readonly Alarm[],
  { trust, hosts, pathPrefix, isCovered }: TuneOptions,
): TuneAnswer {
  // A scanner is known by all that it sent, so nothing is left out before this.
  const causes = setAside(all, trust);
  const [wanted, prefix] = [hosts.map((host) => host.toLowerCase()), normalisePath(pathPrefix || "/")];
  const asked = all.filter(
    ({ host, path }) =>
      (wanted.length === 0 || host === "" || wanted.includes(host)) && path.startsWith(prefix),
  );
  const open = asked.filter((alarm) => !isCovered(alarm));

  const proven: Group[] = [];
  for (const group of grouped(open.filter((alarm) => !causes.has(alarm)))) {
    const cause = trust ? undefined : shortfallOf(group.alarms);
    if (cause) for (const alarm of group.alarms) causes.set(alarm, cause);
    else proven.push(group);
  }
  const merged = largestFirst(merge(merge(merge(proven, "targets"), "methods"), "templates"));
  const held = open.filter((alarm) => causes.has(alarm));
  const more = merged.length - MAX_PROPOSALS;

  return {
    flagged: requestsIn(asked),
    covered: requestsIn(asked) - requestsIn(open),
    proposals: merged.slice(0, MAX_PROPOSALS).map((group) => proposalFor(group, held)),
    heldBack: Array.from(
      Map.groupBy(held, (alarm) => causes.get(alarm) as HoldCause),
      ([cause, alarms]): HeldBack => ({
        cause,
        explanation: HOLDS[cause][0],
        trustable: HOLDS[cause][1],
        requests: requestsIn(alarms),
        ...largestGroups(alarms),
      }),
    ).sort((a, b) => b.requests - a.requests),
    notes: [
      ...(more > 0 ? [`Only the ${MAX_PROPOSALS} largest proposals are shown, and ${more} are not.`] : []),
      ...(asked.length === 0 && all.length > 0 ? ["Requests for other hosts or paths were flagged."] : []),
    ],
  };
}

const distinct = <Item>(items: Iterable<Item>) => [...new Set(items)];
const requestsIn = (alarms: readonly Alarm[]) => new Set(alarms.map(({ request }) => request)).size;
const clientsIn = (alarms: readonly Alarm[]) => new Set(alarms.map(({ client }) => client)).size;
const largestFirst = (groups: Group[]) => groups.sort((a, b) => b.alarms.length - a.alarms.length);

/** One group for each field of each route, so that an honest field is no evidence for the one beside it. */
function grouped(alarms: readonly Alarm[]): Group[] {
  const patterns = fieldPatternsOf(alarms.map(({ target }) => target));
  const byField = Map.groupBy(
    alarms,
    ({ host, method, target }) => `${host} ${method} ${patterns.get(target)}`,
  );
  return [...byField.values()].flatMap((alike) => {
    const templates = templatesOf(alike.map(({ path }) => path));
    return Array.from(
      Map.groupBy(alike, ({ path }) => templates.get(path) as Template),
      ([template, members]): Group => ({
        methods: distinct(members.map(({ method }) => method)),
        templates: [template],
        targets: distinct(fieldPatternsOf(members.map(({ target }) => target)).values()),
        alarms: members as Group["alarms"],
      }),
    );
  });
}

function shortfallOf(alarms: readonly Alarm[]): HoldCause | undefined {
  if (requestsIn(alarms) < MIN_REQUESTS) return "few";
  // An attacker may browse, and come back. Only other people can speak for a bare value.
  const times = alarms.flatMap((alarm) => (isBare(alarm) ? [] : (alarm.time ?? []))).sort((a, b) => a - b);
  const isSpread = clientsIn(alarms) >= MIN_CLIENTS || (times.at(-1) ?? 0) - (times[0] ?? 0) >= MIN_SPAN_MS;
  return isSpread || alarms.every(({ recorded }) => recorded) ? undefined : "few-clients";
}

/** Joins groups that differ only in `part`, which lets through nothing that they would not let through apart. */
function merge(groups: Group[], part: "methods" | "templates" | "targets"): Group[] {
  const rest = ({ alarms: [{ host, source }], ...parts }: Group) =>
    JSON.stringify([host, source, { ...parts, [part]: [] }]);
  return [...Map.groupBy(groups, rest).values()].flatMap((alike) => {
    const joined: Group[] = [];
    while (alike.length > 0) {
      const some = alike.splice(0, MAX_MERGED);
      joined.push({
        ...(some[0] as Group),
        [part]: distinct(some.flatMap((group) => group[part])).sort(),
        alarms: some.flatMap(({ alarms }) => alarms) as Group["alarms"],
      });
    }
    return joined;
  });
}

/** The least alike first, since an attack among honest requests is the odd one out. */
function samplesOf(alarms: readonly Alarm[]): Sample[] {
  const kinds = [...Map.groupBy(alarms, ({ target, kind }) => `${target} ${kind}`).values()];
  const firsts = kinds.sort((a, b) => a.length - b.length).map(([first]) => first as Alarm);
  const samples = new Map<string, Sample>();
  for (const { time, method, host, path, target, reason, excerpt, status } of [...firsts, ...alarms]) {
    if (samples.size === MAX_SAMPLES) break;
    const key = JSON.stringify([target, excerpt ?? path]);
    if (!samples.has(key)) samples.set(key, { time, method, host, path, target, reason, excerpt, status });
  }
  return [...samples.values()];
}

function scopeOf({ methods, templates, targets, alarms }: Group): Scope {
  const counts = { requests: requestsIn(alarms), clients: clientsIn(alarms) };
  return { host: alarms[0].host, methods, paths: templates, targets, ...counts, samples: samplesOf(alarms) };
}

// Hosts, methods and normalised paths are printable ASCII with no `"` or backslash, and field names need no escape.
const oneOf = (field: string, values: string[]) =>
  values.length === 1 ? `${field} eq "${values[0]}"` : `${field} in {"${values.join('" "')}"}`;
const tomlString = (text: string) => (text.includes("'") ? JSON.stringify(text) : `'${text}'`);
const tomlList = (texts: string[]) => `["${texts.join('", "')}"]`;

function proposalFor(group: Group, held: readonly Alarm[]): Proposal {
  const scope = scopeOf(group);
  const { host, methods, targets } = scope;
  const [{ source }] = group.alarms;
  // Rules also judge a path as a lenient server would read it, and any reading can block.
  const paths = distinct(
    scope.paths.flatMap((path) => [path, ...(source === "managed" ? lenientPaths(path) : [])]),
  );
  const regexes = paths.map(regexOf);
  const regex = paths.length === 1 ? `^${regexes[0]}$` : `^(?:${regexes.join("|")})$`;
  const expression = [
    ...(host ? [oneOf("http.host", [host])] : []),
    oneOf("http.request.method", methods),
    paths.some((path) => path.includes("{"))
      ? `http.request.uri.path matches r"${regex}"`
      : oneOf("http.request.uri.path", paths),
  ].join(" and ");

  const pattern = new RegExp(regex);
  const others = held.filter(
    (alarm) =>
      alarm.host === host &&
      methods.includes(alarm.method) &&
      targets.some((target) => fieldMatches(target, alarm.target)) &&
      pattern.test(alarm.path),
  );
  const common = {
    ...scope,
    paths,
    alsoPasses: { requests: requestsIn(others), samples: samplesOf(others) },
    cautions: cautionsFor(group),
  };
  const where = `${methods.join(" or ")} to ${paths.join(" or ")} on ${host || "any host"}`;
  const description = `False alarms on ${paths[0]?.slice(0, 100)}${paths.length > 1 ? " and others" : ""}`;
  const head = `description = "${description}"\nexpression = ${tomlString(expression)}`;

  if (source === "score") {
    return {
      ...common,
      effect: `Anyone can send anything in ${targets.join(", ")} with a ${where}. Every other field is still scored.`,
      toml: `[[waf.exceptions]]\n${head}\nfields = ${tomlList(targets)}\n`,
      route: "exceptions",
      body: { description, expression, fields: targets },
    };
  }
  return {
    ...common,
    effect: `Anyone can pass ${targets.join(", ")} with a ${where}. Every other rule and the attack score still run.`,
    toml: `[[rules]]\n${head}\naction = "skip"\naction_parameters.rules.managed = ${tomlList(targets)}\n`,
    route: "rules",
    body: { description, expression, action: "skip", action_parameters: { rules: { managed: targets } } },
  };
}

function cautionsFor({ templates, targets, alarms }: Group): string[] {
  return [
    templates.some((template) => template.includes("{name}")) &&
      `{name} is any name, since ${MANY_NAMES} or more were seen there. Check that no other route has this shape.`,
    targets.includes("body") && "`body` is the whole of any body that is plain text or malformed.",
    alarms.every(({ status }) => status === undefined) && "It is not known how the origin answers these.",
    clientsIn(alarms) === 1 && "They all came from one client. Make sure that you know who it is.",
  ].filter((caution) => caution !== false);
}
