// GET /_merlon/api/clients takes `group`, `sort`, `from` (default: an hour ago), `to` and `limit`.

export const CLIENT_GROUPS = ["address", "range", "network", "user_agent"] as const;
export const CLIENT_SORTS = ["requests", "failed", "blocked"] as const;

export type ClientGroup = (typeof CLIENT_GROUPS)[number];
export type ClientSort = (typeof CLIENT_SORTS)[number];

export interface ClientsAnswer {
  group: ClientGroup;
  /** The range asked for, widened to whole quarters of an hour, less what is no longer kept. */
  from: number;
  to: number;
  /** Every request in the range. */
  requests: number;
  /** Those of them that came with no address, network or user agent to group by. */
  unknown: number;
  /** No client made more than this many requests beyond its count here, whether it is listed or not. */
  maxUndercount: number;
  /** True if the counts rest on a weighted sample. */
  estimated: boolean;
  /** Largest first. */
  clients: Client[];
  /** True if `limit` left some out. */
  more: boolean;
}

export interface Client {
  /** An address, a /24 or a /48 in CIDR form, a network such as `AS13335 Cloudflare`, or a user agent. */
  client: string;
  requests: number;
  /** Answered with a 4xx, and not by the firewall. */
  failed: number;
  /** Blocked, limited or challenged by the firewall. */
  blocked: number;
  /** The start of the minute of its latest request. */
  lastSeen: number;
  /** These lists hold the commonest few, largest first, so they may add up to less than `requests`. Each count is then a lower bound. */
  paths: { method: string; path: string; status: number; requests: number }[];
  statuses: { status: number; requests: number }[];
  addresses: { address: string; requests: number }[];
  /** Of its latest request. */
  network: string;
  userAgent: string;
}

/** Whether one of a client's lists holds all of its requests. If not, an entry may have been dropped and counted afresh. */
export const isWhole = (list: { requests: number }[], { requests }: Client) =>
  list.reduce((sum, each) => sum + each.requests, 0) >= requests;
