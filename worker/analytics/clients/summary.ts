// Who sent the requests: the point that each request adds, and the bounded summary that points are folded into.
import ipaddr from "ipaddr.js";
import type { Exchange } from "../../pipeline/exchange.ts";
import type { Point } from "../points.ts";
import { clip, networkOf, storedPath } from "../recording/labels.ts";
import { observation } from "../recording/traffic.ts";
import { HeavyHitters, type Packed } from "./heavy-hitters.ts";
import type { Client, ClientGroup, ClientSort, ClientsAnswer } from "./wire.ts";

/** Clients kept for each group, in each window of each shard. With every text at its longest they fit one row. */
export const CAPACITY = 500;
/** Paths, statuses and addresses kept for each client. */
const COMMONEST = 6;
const MAX_PATH_LENGTH = 100;
const MAX_AGENT_LENGTH = 160;

/** The address comes second, since the buffer files points by that label. */
export function sighting({ facts, report }: Exchange, status: number): Point {
  const isBlocked = report.events?.some(
    ({ action, enforced }) => enforced && (action === "block" || action === "challenge"),
  );
  const path = clip(storedPath(facts.path), MAX_PATH_LENGTH);
  return observation(facts.now, [
    networkOf(facts),
    facts.clientIp ?? "",
    clip(facts.headers.get("user-agent") ?? "", MAX_AGENT_LENGTH),
    `${status} ${clip(facts.method, 16)} ${path}`,
    isBlocked ? "blocked" : "",
  ]);
}

export function rangeOf(address: string): string {
  if (address.includes(":")) return `${ipaddr.IPv6.networkAddressFromCIDR(`${address}/48`)}/48`;
  return address && `${address.slice(0, address.lastIndexOf("."))}.0/24`;
}

/** A Misra-Gries summary small enough to be a list. */
type Commonest = [name: string, count: number, credit: number][];

function countIn(known: Commonest, added: Commonest): void {
  for (const entry of added) {
    const same = known.find(([name]) => name === entry[0]);
    if (same) {
      same[1] += entry[1];
      same[2] += entry[2];
    } else known.push(entry);
  }
  if (known.length <= COMMONEST) return;
  known.sort((a, b) => b[2] - a[2] || b[1] - a[1]);
  const toll = known.splice(COMMONEST)[0]?.[2] ?? 0;
  for (const entry of known) entry[2] -= toll;
}

interface Detail extends Pick<Client, "failed" | "blocked" | "lastSeen" | "network" | "userAgent"> {
  paths: Commonest;
  statuses: Commonest;
  addresses: Commonest;
}

function combine(known: Detail, added: Detail): void {
  known.failed += added.failed;
  known.blocked += added.blocked;
  countIn(known.paths, added.paths);
  countIn(known.statuses, added.statuses);
  countIn(known.addresses, added.addresses);
  if (added.lastSeen < known.lastSeen) return;
  known.lastSeen = added.lastSeen;
  known.network = added.network;
  known.userAgent = added.userAgent;
}

/** A stored format. */
export interface PackedClients
  extends Packed<Detail>,
    Pick<ClientsAnswer, "requests" | "unknown" | "estimated"> {}

/** The busiest clients of one group. */
export class ClientSummary {
  readonly #group: ClientGroup;
  readonly #hitters = new HeavyHitters(combine);
  readonly #totals = { requests: 0, unknown: 0, estimated: false };

  constructor(group: ClientGroup) {
    this.#group = group;
  }

  add({ time, labels, count, samples }: Point): void {
    const [network = "", address = "", userAgent = "", request = "", blocked] = labels;
    const name =
      this.#group === "range" ? rangeOf(address) : { address, network, user_agent: userAgent }[this.#group];
    this.#count(count, name ? 0 : count, count !== samples);
    if (!name) return;
    const only = (value: string): Commonest => (value ? [[value, count, count]] : []);
    const detail = {
      failed: !blocked && request.startsWith("4") ? count : 0,
      blocked: blocked ? count : 0,
      lastSeen: time,
      network,
      userAgent,
      paths: only(request),
      statuses: only(request.slice(0, 3)),
      addresses: only(address),
    };
    this.#hitters.add({ name, count, credit: count, detail });
  }

  merge(packed: PackedClients): void {
    this.#count(packed.requests, packed.unknown, packed.estimated);
    this.#hitters.merge(packed);
    // A week of windows must fit in memory. Pruning seldom loses less than pruning often.
    if (this.#hitters.size > 20 * CAPACITY) this.#hitters.prune(10 * CAPACITY);
  }

  pack(capacity = CAPACITY): PackedClients {
    return { ...this.#totals, ...this.#hitters.prune(capacity) };
  }

  answer(sort: ClientSort, limit: number): Omit<ClientsAnswer, "from" | "to"> {
    const { hitters, undercount, requests, unknown, estimated } = this.pack(Number.POSITIVE_INFINITY);
    const sizeOf = ({ count, detail }: (typeof hitters)[number]) =>
      sort === "requests" ? count : detail[sort];
    const ranked = hitters
      .filter(sizeOf)
      .sort((a, b) => sizeOf(b) - sizeOf(a) || b.count - a.count || (a.name < b.name ? -1 : 1));
    return {
      group: this.#group,
      requests: Math.round(requests),
      unknown: Math.round(unknown),
      maxUndercount: Math.ceil(undercount),
      estimated,
      clients: ranked.slice(0, limit).map(({ name, count, detail }) => clientOf(name, count, detail)),
      more: ranked.length > limit,
    };
  }

  #count(requests: number, unknown: number, estimated: boolean): void {
    this.#totals.requests += requests;
    this.#totals.unknown += unknown;
    this.#totals.estimated ||= estimated;
  }
}

function clientOf(client: string, count: number, detail: Detail): Client {
  const listed = <Fields>(commonest: Commonest, fieldsOf: (name: string) => Fields) =>
    commonest
      .toSorted((a, b) => b[1] - a[1])
      .map(([name, requests]) => ({ ...fieldsOf(name), requests: Math.round(requests) }));
  return {
    client,
    requests: Math.round(count),
    ...detail,
    failed: Math.round(detail.failed),
    blocked: Math.round(detail.blocked),
    paths: listed(detail.paths, (request) => {
      const [status, method = "", ...path] = request.split(" ");
      return { method, path: path.join(" "), status: Number(status) };
    }),
    statuses: listed(detail.statuses, (status) => ({ status: Number(status) })),
    addresses: listed(detail.addresses, (address) => ({ address })),
  };
}
