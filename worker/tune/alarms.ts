// Decides which flagged requests may count as evidence of a false alarm.
import type { StoredEvent } from "../analytics/wire.ts";
import { FILE_RULES } from "../config/presets.ts";
import { ATTACK_NAMES } from "../engine/attacks.ts";
import type { FirewallEvent, ScoreFinding } from "../pipeline/report.ts";
import type { HoldCause, Sample } from "./wire.ts";

/** One objection to one request, by the attack score or a managed rule. */
export interface Alarm extends Sample {
  source: "score" | "managed";
  /** The same for every alarm of one request. */
  request: string;
  client: string;
  /** Set where `client` rests on a user agent, which a scanner may change with each request. */
  network?: string | undefined;
  /** The class of attack, or the managed rule. */
  kind: string;
  /** Where in the value the flagged text starts. */
  offset?: number | undefined;
  /** Whether most of the client's requests were ordinary. Only a log of all requests can tell. */
  browsed?: boolean | undefined;
  /** Whether it is from a recording of one browser, which has no other clients or days to show. */
  recorded?: boolean | undefined;
}

/** Rules that match text, which someone may quote. No visitor sets off a rule that is in neither list. */
const TEXT_RULES = [
  "managed-jndi-lookup",
  "managed-prototype-pollution",
  "managed-class-loader",
  "managed-xml-external-entity",
];

const BURST_MS = 60_000;
const FLOOD_REQUESTS = 20;
const SWEEP = { requests: 8, kinds: 4 };
/** What a scanner sends this long before or after a burst is the scanner's too. */
const SCAN_MARGIN_MS = 600_000;
/** With less text than this beside it, flagged text is the whole value. */
const CONTEXT_BYTES = 16;

interface Objected extends Pick<FirewallEvent, "source" | "action" | "rule" | "reason"> {
  finding?: Omit<ScoreFinding, "score"> | undefined;
}

/** The part of an alarm that the event holds. Undefined for one that no exception is needed for. */
export function objectionOf({ source, action, rule, reason, finding }: Objected) {
  if (source === "managed" && action === "block") return { source, target: rule, kind: rule, reason };
  if (source !== "score" || !finding) return undefined;
  const { field, attack, span, excerpt } = finding;
  if (action === "log" && /^(?:cookie|header)\b/.test(field)) return undefined;
  const why = `${ATTACK_NAMES[attack]} in ${field}${finding.reason ? `: ${finding.reason}` : ""}`;
  return { source, target: field, kind: attack, reason: why, offset: span[0], excerpt };
}

export function storedAlarm(event: StoredEvent): Alarm | undefined {
  const objection = objectionOf(event);
  const { time, method, host, path, requestId: request, userAgent, action, enforced } = event;
  const network = `${event.country} ${event.network}`;
  const status = enforced && action === "block" ? undefined : event.status;
  const client = `${network} ${userAgent}`;
  return objection && { ...objection, time, method, host, path, status, request, client, network };
}

/** Why each alarm that is no evidence is not. With `trust`, the owner vouches for the traffic. */
export function setAside(alarms: readonly Alarm[], trust: boolean): Map<Alarm, HoldCause> {
  const scans = scannersAlarms(alarms, trust);
  const causes = new Map<Alarm, HoldCause>();
  for (const alarm of alarms) {
    const cause = isProbe(alarm) ? "probe" : scans.has(alarm) ? "scanner" : weaknessOf(alarm, trust);
    if (cause) causes.set(alarm, cause);
  }
  return causes;
}

function weaknessOf(alarm: Alarm, trust: boolean): HoldCause | undefined {
  if ((alarm.status ?? 0) >= 400) return "refused";
  if (alarm.path.endsWith("…") || alarm.method.endsWith("…")) return "cut";
  return !trust && !alarm.browsed && isBare(alarm) ? "bare" : undefined;
}

/** How many folders lie above a file, or above the hidden folder that holds it. */
const depthOf = (path: string) => path.replace(/\/\..*/, "/").split("/").length - 2;

const isHostile = ({ source, kind }: Alarm) =>
  source === "managed" && !FILE_RULES.includes(kind) && !TEXT_RULES.includes(kind);

/** Many sites answer 200 to any path, and the whole internet asks for `/.env`. */
const isProbe = ({ kind, path }: Alarm) => FILE_RULES.includes(kind) && depthOf(path) < 2;

/** People quote code inside other text, and deep inside an app. An attack mostly stands alone. */
export function isBare({ source, path, target, offset = 0, excerpt }: Alarm): boolean {
  if (source === "managed") return depthOf(path) < 3;
  if (target === "path") return true;
  const goesOn = (excerpt?.after.length ?? 0) >= CONTEXT_BYTES && !target.startsWith("query");
  return offset < CONTEXT_BYTES && !goesOn;
}

const timeOf = ({ time = 0 }: Alarm) => time;

function scannersAlarms(alarms: readonly Alarm[], trust: boolean): Set<Alarm> {
  // A recording of the owner's own browser may well quote many kinds of code within a minute.
  const inOrder = alarms.filter(({ recorded }) => !(trust && recorded)).sort((a, b) => timeOf(a) - timeOf(b));
  const found = new Set<Alarm>();
  for (const own of Map.groupBy(inOrder, ({ client }) => client).values()) {
    const hostile = own.filter((alarm) => isHostile(alarm) || (!trust && isProbe(alarm)));
    const moments = [...inBursts(own, trust), ...hostile].map(timeOf).sort((a, b) => a - b);
    let next = 0;
    for (const alarm of own) {
      while ((moments[next] ?? Number.POSITIVE_INFINITY) < timeOf(alarm) - SCAN_MARGIN_MS) next++;
      if ((moments[next] ?? Number.POSITIVE_INFINITY) <= timeOf(alarm) + SCAN_MARGIN_MS) found.add(alarm);
    }
  }
  const rest = inOrder.filter((alarm) => alarm.network !== undefined && !found.has(alarm));
  for (const shared of Map.groupBy(rest, ({ network }) => network).values())
    for (const alarm of inBursts(shared, trust)) found.add(alarm);
  return found;
}

/** The alarms of every minute that has too many requests, or too many kinds of attack. */
function inBursts(inOrder: readonly Alarm[], trust: boolean): Alarm[] {
  const [requests, kinds] = [new Map<string, number>(), new Map<string, number>()];
  const count = (counts: Map<string, number>, key: string, change: number) => {
    const total = (counts.get(key) ?? 0) + change;
    if (total === 0) counts.delete(key);
    else counts.set(key, total);
  };
  const tally = ({ request, kind }: Alarm, change: number) => {
    count(requests, request, change);
    count(kinds, kind, change);
  };
  const found: Alarm[] = [];
  let [first, taken] = [0, 0];
  for (const [last, alarm] of inOrder.entries()) {
    tally(alarm, 1);
    while (timeOf(inOrder[first] as Alarm) < timeOf(alarm) - BURST_MS) tally(inOrder[first++] as Alarm, -1);
    // A dashboard of queries floods too, so the owner's word settles that. Nothing honest sweeps.
    const floods = !trust && requests.size >= FLOOD_REQUESTS;
    const sweeps = requests.size >= SWEEP.requests && kinds.size >= SWEEP.kinds;
    if (!floods && !sweeps) continue;
    for (taken = Math.max(taken, first); taken <= last; taken++) found.push(inOrder[taken] as Alarm);
  }
  return found;
}
