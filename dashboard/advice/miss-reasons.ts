import type { CacheReason, StaleReason } from "../../worker/cache/reasons.ts";

/** A cache rule that ends one kind of miss. */
export interface Fix {
  /** The rule's description. One that starts with another's does all that the other does. */
  name: string;
  effect: string;
  settings: string[];
  /** Set where visitors without a session would share a copy that the origin has not offered to share. */
  shares?: true;
  caution?: string;
}

export interface MissReason {
  /** Why the origin was asked, and what to do where no rule would help. */
  why: string;
  fix?: Fix;
}

const lifetime = (seconds: number, mode = "override_origin") =>
  `edge_ttl = { mode = "${mode}", default = ${seconds} }`;

/**
 * The cache names only the first obstacle that it meets, and frameworks send several at once, so each rule also clears
 * those that come later. The origin is asked without cookies, so the shared copy is nobody's own.
 */
const keep = (period: string, ...settings: string[]): Fix => ({
  name: `Keep for ${period}`,
  effect: `This rule keeps it for ${period}, for visitors who have no session cookie.`,
  settings: [...settings, "bypass_cookies = []", "strip_set_cookie = true"],
  shares: true,
});

const KEEP = keep("five minutes", lifetime(300));
const KEEP_REGARDLESS = {
  ...keep("five minutes", lifetime(300), 'ignore_directives = ["private", "no-store"]'),
  name: `${KEEP.name}, even if private or no-store`,
};

const CLIENTS_CHOICE = { why: "The client asked for a fresh copy, and client_refresh in [cache] lets it." };
const AFTER_PURGE = { why: "A purge had removed the copy. The next request stored it again." };
const PARTIAL = { why: "The client asked for less than the whole response, so there was nothing to store." };

export const MISS_REASONS: Record<Exclude<CacheReason, StaleReason>, MissReason> &
  Record<string, MissReason> = {
  "no-lifetime": {
    why: "The origin names no lifetime, and Merlon does not guess one for pages or data.",
    fix: keep("five minutes", lifetime(300, "respect_origin")),
  },
  "no-validator": {
    why: "The origin marks it as stale on arrival, and sends no ETag or Last-Modified to check it by.",
    fix: KEEP,
  },
  private: { why: "The origin marks it private: meant for one visitor.", fix: KEEP_REGARDLESS },
  "no-store": { why: "The origin marks it no-store.", fix: KEEP_REGARDLESS },
  "set-cookie": { why: "The response sets a cookie, which must never reach another visitor.", fix: KEEP },
  cookie: { why: "The visitor sent a cookie, so the response may be theirs alone.", fix: KEEP },
  ttl: {
    why: "The copy had outlived its lifetime.",
    fix: { ...keep("a day", lifetime(86_400)), caution: "Purge it whenever it changes." },
  },
  cold: {
    why: "There was no copy yet. That is normal once for each data centre and each query string.",
    fix: {
      name: "Ignore tracking parameters",
      effect: "If links to it carry tracking parameters, this rule lets them share one copy.",
      settings: ["cache_key = { drop_tracking_parameters = true, ignore_query_strings_order = true }"],
      caution: "The origin will no longer see utm_source and the like. Scripts in the page still will.",
    },
  },
  authorization: {
    why: "The request had an Authorization header. If the answer is the same for everyone, have the origin send Cache-Control: public.",
  },
  variant: {
    why: "The origin's Vary header asks for a copy for each kind of client. Have it name fewer headers.",
  },
  vary: {
    why: "The origin's Vary header allows no reuse. Have it name the few headers that matter, and not *.",
  },
  deception: {
    why: "The content type contradicts the path's extension, as in an attack that tricks a cache into storing a personal page. Have the origin answer 404 here.",
  },
  status: { why: "Its status answers one request only, and is never stored." },
  "status-rule": {
    why: "One of your cache rules says not to store this status. Look for a status_code_ttl of -1.",
  },
  session: {
    why: "The visitor had a cookie that one of your rules lists in bypass_cookies, so their page is never shared.",
  },
  rule: { why: "One of your cache rules says cache = false. The Rules view can trace which." },
  "too-large": {
    why: "It is larger than max_object_mb in [cache], or than stream_mb if it states no length. Raise that, or serve it from elsewhere.",
  },
  "event-stream": { why: "It is a stream of events, which has no end to store." },
  upgrade: { why: "It is a WebSocket, which always goes to the origin." },
  method: { why: "Only GET and HEAD are answered from the cache." },
  precondition: { why: "The request had If-Match or If-Unmodified-Since, which only the origin may judge." },
  loop: { why: "The origin leads back to Merlon. Point origin at the server behind it." },
  "origin-error": { why: "The origin gave no answer. The Overview shows its health." },
  "purge-log": {
    why: "The purge log could not be read, so no copy could be trusted. The Overview shows the cause.",
  },
  "only-if-cached": { why: "The client wanted a stored copy or nothing, and there was none." },
  "request-body": { why: "The request had a body, which the cache's key does not cover." },
  hook: { why: "Your onRequest hook called bypassCache() for it." },
  damaged: {
    why: "The stored copy was not as long as its record said, so it was dropped and fetched again.",
  },
  busy: { why: "Too many slow downloads were being stored at once, so this one was only passed on." },
  "no-storage": { why: "The Cache API keeps nothing on this host, so a body over 1 MB cannot be stored." },
  client: CLIENTS_CHOICE,
  "client-no-store": CLIENTS_CHOICE,
  purged: AFTER_PURGE,
  "soft-purged": AFTER_PURGE,
  range: PARTIAL,
  conditional: PARTIAL,
  head: PARTIAL,
};
