/** May be stored with no lifetime of their own (RFC 9110 section 15.1). */
export const HEURISTICALLY_CACHEABLE = new Set([200, 203, 204, 300, 301, 308, 404, 405, 410, 414, 501]);

/** Take a rule's TTL without being named in it. */
export const TAKES_RULE_TTL = new Set([200, 203, 204, 300, 301, 308, 404, 410]);

/** Answer one request's headers or one client's behaviour, whatever their Cache-Control says. */
export const NEVER_STORED = new Set([
  206, 304, 401, 406, 407, 408, 411, 412, 413, 416, 417, 421, 425, 426, 428, 429, 431, 511,
]);

/** Often one client's doing, so a range of statuses in a rule does not cover them. */
export const STORED_ONLY_BY_NAME = new Set([400, 403]);

/** For `must-understand`. */
export const UNDERSTOOD = new Set([...HEURISTICALLY_CACHEABLE, 302, 303, 307, 400, 403, 500, 502, 503, 504]);

/** The errors that `stale-if-error` covers (RFC 5861). */
export const SERVER_ERRORS = new Set([500, 502, 503, 504]);

/** On Cloudflare, `fetch` answers these in place of an origin that gave no answer. */
export const meansUnreachable = (status: number) => (status >= 520 && status <= 527) || status === 530;

export const hasNoBody = (status: number) => status === 204 || status === 205 || status === 304;
