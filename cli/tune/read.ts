// Gathers alarms from files: Merlon's own log lines as they are, and any other request by running the config over it.
import * as v from "valibot";
import { storedPath } from "../../worker/analytics/recording/labels.ts";
import { ATTACKS } from "../../worker/engine/attacks.ts";
import { readRequestId } from "../../worker/firewall/request-id.ts";
import { normalisePath, parseAuthority } from "../../worker/http/url.ts";
import type { Exchange } from "../../worker/pipeline/exchange.ts";
import type { FirewallEvent } from "../../worker/pipeline/report.ts";
import type { TraceParts } from "../../worker/trace/trace.ts";
import { type Alarm, objectionOf } from "../../worker/tune/alarms.ts";
import { createCoverage } from "../../worker/tune/coverage.ts";
import { clientNetwork } from "../../worker/util/address.ts";
import type { JsonObject } from "../loose-json.ts";
import { counted } from "../printable.ts";
import { clockedRunner } from "../replay/clock.ts";
import type { LoggedRequest, Unreadable } from "../replay/entry.ts";
import type { Format } from "../replay/formats.ts";
import { type ReplayOptions, replayLogs } from "../replay/replay.ts";

const MAX_ALARMS = 100_000;
const MAX_CLIENTS = 500_000;
const MAX_FIELDS_PER_REQUEST = 16;
const MIN_ORDINARY_REQUESTS = 5;
/** A log line cuts a path here, and does not mark it. */
const MAX_LOGGED_PATH = 512;

const MERLONS_OWN: Unreadable = { cause: "it is one of Merlon's log lines", notAVisit: true };
const BAD_EVENT: Unreadable = { cause: "it is a firewall line that Merlon could not have written" };

/** What goes into a proposal is checked, since a log is only a file. */
const eventLine = v.object({
  request_id: v.string(),
  rule: v.string(),
  source: v.picklist(["score", "managed"]),
  action: v.picklist(["block", "log"]),
  reason: v.string(),
  method: v.pipe(v.string(), v.regex(/^[\w-]{1,32}$/)),
  host: v.pipe(
    v.string(),
    v.check((host) => parseAuthority(host, "https")?.host === host),
  ),
  path: v.pipe(
    v.string(),
    v.check((path) => path.length >= MAX_LOGGED_PATH || normalisePath(path, false) === path),
    v.regex(/^\/[^\s"\\{}]*$/),
  ),
  ip: v.optional(v.string()),
  attack: v.optional(v.picklist(ATTACKS)),
  field: v.optional(v.pipe(v.string(), v.regex(/^[a-z]+(?:\.[\w.[\]:@$%…-]{1,190})?$/))),
  span: v.optional(v.tuple([v.number(), v.number()])),
});

export async function readAlarms(parts: TraceParts, options: ReplayOptions, hasSite: boolean) {
  const coverage = createCoverage(parts.policy);
  const { run } = clockedRunner(parts);
  const alarms: Alarm[] = [];
  const covered = new Set<Alarm>();
  /** For each client: how many more of its requests were ordinary than flagged. */
  const standing = new Map<string, number>();
  let [eventLines, requests, leftOut] = [0, 0, 0];

  function add(alarm: Alarm, isCovered: boolean): void {
    if (alarms.length >= MAX_ALARMS) return void leftOut++;
    alarms.push(alarm);
    if (isCovered) covered.add(alarm);
  }

  function readEventLine(record: JsonObject): Unreadable {
    if (record.source !== "score" && record.source !== "managed") return MERLONS_OWN;
    const { success, output: line } = v.safeParse(eventLine, record);
    if (!success || !/^[\w-]+$/.test(line.rule)) return BAD_EVENT;
    const { request_id: request, method, host, ip, attack, field, span } = line;
    const objection = objectionOf({
      ...line,
      finding: attack && field && span ? { attack, field, span } : undefined,
    });
    if (!objection) return MERLONS_OWN;
    const [time, client] = [readRequestId(request)?.time, clientNetwork(ip)];
    const path = storedPath(line.path.length >= MAX_LOGGED_PATH ? `${line.path}…` : line.path);
    const alarm = { ...objection, time, method, host, path, request, client };
    add(alarm, coverage.ofEvent(alarm));
    return MERLONS_OWN;
  }

  /** A request's events stop at the first block, and name only its worst field. */
  function eventsOf({ report, facts, scoreEvents, scoring }: Exchange): FirewallEvent[] {
    const events = report.events ?? [];
    if (events.some(({ source, action }) => source === "custom" && action === "block")) return [];
    const found = events.filter(({ source }) => source === "managed");
    const [event] = scoreEvents;
    const seen: string[] = [];
    while (event && seen.length < MAX_FIELDS_PER_REQUEST) {
      const policy = { logOnly: parts.config.waf.log_only, exceptions: seen.length > 0 ? [[...seen]] : [] };
      const { finding } = parts.policy.engine.run(({ scorer }) =>
        scorer.scoreRequest(facts, policy, seen.length > 0 ? [0] : [], scoring.threshold),
      );
      if (!finding) break;
      seen.push(finding.field);
      found.push({ ...event, action: "block", finding });
    }
    return found;
  }

  async function visit(logged: LoggedRequest): Promise<void> {
    const { exchange } = await run(logged);
    if (!exchange) return;
    const { facts } = exchange;
    const { records, response, time } = logged;
    const client = clientNetwork(facts.clientIp);
    const isOurs = response?.status === 403 && response.headers?.has("merlon-request-id");
    const status = (!isOurs && response?.status) || undefined;
    const objections = eventsOf(exchange).flatMap((event) => objectionOf(event) ?? []);
    const change = objections.length > 0 ? -1 : (status ?? 0) < 400 ? 1 : 0;
    if (records.includes("address") && (standing.size < MAX_CLIENTS || standing.has(client)))
      standing.set(client, (standing.get(client) ?? 0) + change);

    const request = String(requests++);
    const host = hasSite || records.includes("host") ? facts.host : "";
    const recorded = records.includes("body") && !records.includes("address");
    for (const objection of objections) {
      const alarm = { ...objection, time, method: facts.method, host, path: storedPath(facts.path), status };
      add({ ...alarm, request, client, recorded }, coverage.ofRequest(objection, facts));
    }
  }

  const { record: readOther, line } = options.format;
  const format: Format = {
    line,
    record:
      readOther &&
      ((record, site) => {
        const isEvent = record.merlon === "firewall";
        const read = isEvent ? readEventLine(record) : readOther(record, site);
        if (read === BAD_EVENT) return read;
        if (isEvent) eventLines++;
        return "cause" in read && "merlon" in record ? MERLONS_OWN : read;
      }),
  };
  const { unreadable, errors, notes } = await replayLogs({ ...options, format }, visit);
  for (const alarm of alarms) alarm.browsed = (standing.get(alarm.client) ?? 0) >= MIN_ORDINARY_REQUESTS;

  const causes = unreadable.causes.map(({ cause, count, samples: [first] }) => {
    return `${counted(count, "line")} could not be read, first ${first?.file}:${first?.line}: ${cause}.`;
  });
  if (leftOut > 0)
    notes.push(`Only the first ${counted(MAX_ALARMS, "alarm")} were used, and ${leftOut} were not.`);
  if (requests + eventLines === 0 && errors.length === 0)
    errors.push("There was no request and no firewall event to read.");
  return { alarms, covered, notes: [...notes, ...causes], errors };
}
