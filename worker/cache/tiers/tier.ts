import { rangeOf } from "../../http/conditionals.ts";
import { errorPage } from "../../http/pages.ts";
import { newReport } from "../../pipeline/report.ts";
import { runtimeOf } from "../../runtime.ts";
import type { Eventual } from "../../util/eventual.ts";
import { bodyLength, closeBody, type Entry, type EntryHead, fetchedAtOf } from "../entry.ts";
import { FillBuffer } from "../fill/buffer.ts";
import type { Lookup } from "../key.ts";
import { CacheLock, type Permit, TIMED_OUT } from "../lock.ts";
import { clientRefuses, clientTolerates, staleness } from "../policy/freshness.ts";
import type { Resolution } from "../resolution.ts";
import { StoredBody } from "../storage/layout.ts";
import type { Copy } from "../storage/storage.ts";
import { Admission } from "./admission.ts";
import { Forwarder, type TierParts } from "./forward.ts";
import { discardBodyOf, type Job } from "./job.ts";

/** A request waits for other requests' fetches this many times at most. */
const MAX_WAITS = 3;

/** What a look at the copies came to: an answer, or the work that is needed. */
type Finding = Resolution | Job;

/** One level of the cache. The edge and the upper tier differ only in what they are given. */
export class Tier {
  readonly #parts: TierParts;
  readonly #admission: Admission;
  readonly #forwarder: Forwarder;
  readonly #lock: CacheLock<Entry>;

  constructor(parts: TierParts) {
    this.#parts = parts;
    this.#admission = new Admission(parts);
    this.#forwarder = new Forwarder(parts, this.#admission);
    this.#lock = new CacheLock(parts.config.collapse_timeout * 1000);
  }

  /** A fresh copy from memory, without waiting for anything. */
  recall(lookup: Lookup): Entry | undefined {
    const { exchange, purges, arrived } = lookup;
    const entry = this.#parts.storage.inMemory(lookup, arrived);
    const isHit =
      entry &&
      purges.covers(exchange, arrived, fetchedAtOf(entry.head)) &&
      this.#isFresh(lookup, entry, arrived);
    return isHit ? entry : undefined;
  }

  /** `whole` is for a caller that will store the response itself. */
  resolve(lookup: Lookup, whole = false): Promise<Resolution> {
    const pass = lookup.client.has("only-if-cached") ? undefined : this.#admission.passFor(lookup);
    return pass
      ? this.#forward(lookup, { forward: "uri-miss", reason: "cold", pass, whole })
      : this.#collapse(lookup);
  }

  async #collapse(lookup: Lookup): Promise<Resolution> {
    const { storage, clock } = this.#parts;
    let handed: Entry | undefined;
    for (let waits = 0; ; waits++) {
      const finding = await this.#look(lookup, handed);
      if ("decision" in finding) return finding;
      if (lookup.client.has("only-if-cached")) return notCached(lookup, finding);
      if (!finding.shared || waits === MAX_WAITS) return this.#fetch(lookup, finding);

      // Another request may have found it unfit to store while this one was searching.
      if (!finding.stale && this.#admission.passFor(lookup)) return this.#fetch(lookup, finding);
      const name = storage.nameOf(lookup, handed?.head.vary);
      const permit = this.#lock.acquire(name, clock(), handed);
      if (permit) return this.#fetch(lookup, finding, permit);
      const landed = await this.#lock.wait(name, clock());
      // There is nothing to share, so every waiter goes at once.
      if (landed === undefined) return this.#fetch(lookup, finding);
      closeBody(finding.stale?.entry);
      handed = landed === TIMED_OUT ? undefined : landed;
    }
  }

  async #look(lookup: Lookup, handed: Entry | undefined): Promise<Finding> {
    const { storage, clock } = this.#parts;
    const underWay = this.#lock.find(storage.nameOf(lookup));
    const shared = handed && (await this.#share(lookup, handed));
    if (shared) return shared;

    const resident = storage.inMemory(lookup, clock());
    const isNewest =
      resident && (runtimeOf(lookup.exchange.env).singleIsolate || this.#isFresh(lookup, resident, clock()));
    const found = isNewest
      ? ({ entry: resident, tier: "memory" } as const)
      : await storage.find(lookup, clock());
    const copy = typeof found === "object" ? found : undefined;
    const isCovered = !copy || (await this.#checkPurges(lookup, copy.entry));
    // A fill may have begun, or ended, while the store was being read. A copy that can be served now is better.
    const newer = copy && underWay?.result?.body instanceof FillBuffer ? undefined : underWay?.result;
    const justStored = newer && (await this.#share(lookup, newer));
    if (justStored || !isCovered) {
      closeBody(copy?.entry);
      return justStored ?? { forward: "miss", reason: "purge-log" };
    }
    if (copy) return this.#assess(lookup, copy);
    if (found === "vary-miss") return miss(lookup, "vary-miss", "variant");
    return miss(lookup, "uri-miss", found ? "damaged" : "cold");
  }

  /** Only a copy that could be served now waits for the purge log. One that is revalidated is checked afterwards. */
  #checkPurges(lookup: Lookup, entry: Entry): Eventual<boolean> {
    const { exchange, purges, arrived, client, authorised } = lookup;
    const { terms } = entry.head;
    const verdict = this.#parts.storage.verdict(lookup, entry);
    if (verdict === "dead" || (authorised && !terms.public)) return true;
    if (client.has("max-stale") || staleness(terms, arrived, verdict) < terms.whileRevalidate)
      return purges.confirm(exchange, arrived, fetchedAtOf(entry.head));
    purges.touch(exchange);
    return true;
  }

  /** Another request's fetch answers this one only if it would have as a stored copy. */
  async #share(lookup: Lookup, entry: Entry): Promise<Finding | undefined> {
    const { exchange, purges, arrived } = lookup;
    const { terms, vary, responseTime, requestTime } = entry.head;
    if (entry.selector !== this.#parts.storage.selector(lookup, vary)) return undefined;
    if (!(await purges.confirm(exchange, arrived, fetchedAtOf(entry.head)))) return undefined;
    // A slow origin can use up a short lifetime, yet no later fetch would be newer for this waiter.
    if (!this.#isFresh(lookup, entry, Math.min(arrived, requestTime))) return undefined;
    if (arrived > responseTime && staleness(terms, arrived, undefined) >= 0) return undefined;
    const { body } = entry;
    const isArriving = body instanceof FillBuffer;
    if (isArriving && !body.isAlive) return undefined;
    // A client that seeks ahead is better served by the origin.
    if (isArriving && rangeStart(lookup, entry.head) > body.received)
      return { forward: "uri-miss", reason: "range" };
    const collapsed = isArriving || arrived < responseTime;
    return { entry, decision: { outcome: "hit", reason: "", tier: "memory", collapsed } };
  }

  #assess(lookup: Lookup, copy: Copy): Finding {
    const { entry, tier } = copy;
    const { terms } = entry.head;
    const now = this.#parts.clock();
    const verdict = this.#parts.storage.verdict(lookup, entry);
    if (verdict === "dead" || (lookup.authorised && !terms.public)) {
      closeBody(entry);
      return verdict === "dead"
        ? miss(lookup, "uri-miss", "purged")
        : miss(lookup, "request", "authorization");
    }
    if (clientRefuses(lookup.client, terms, now))
      return { forward: "request", reason: "client", stale: copy, whole: true };
    const staleFor = staleness(terms, now, verdict);
    if (staleFor < 0) return { entry, decision: { outcome: "hit", reason: "", tier } };
    if (clientTolerates(lookup.client, terms, staleFor))
      return { entry, decision: { outcome: "stale", reason: "max-stale", tier } };

    const reason = verdict === undefined ? "ttl" : "soft-purged";
    if (staleFor >= terms.whileRevalidate) {
      // A copy with no lifetime is revalidated for each request, so waiting for another's would gain nothing.
      return { forward: "stale", reason, stale: copy, whole: true, shared: terms.lifetime > 0 };
    }
    const body = entry.body instanceof StoredBody ? entry.body.shared() : entry.body;
    this.#fillInBackground(lookup, {
      forward: "stale",
      reason,
      stale: { tier, entry: { ...entry, body } },
    });
    return { entry, decision: { outcome: "stale", reason: "stale-while-revalidate", tier } };
  }

  #isFresh(lookup: Lookup, entry: Entry, now: number): boolean {
    const { terms } = entry.head;
    return (
      staleness(terms, now, undefined) < 0 &&
      (terms.public || !lookup.authorised) &&
      !clientRefuses(lookup.client, terms, now) &&
      this.#parts.storage.verdict(lookup, entry) === undefined
    );
  }

  async #fetch(lookup: Lookup, job: Job, permit?: Permit<Entry>): Promise<Resolution> {
    const resolution = await this.#forward(lookup, job, permit);
    if ("answer" in resolution && this.#admission.isPartOfStorable(lookup, resolution.answer)) {
      this.#fillInBackground(lookup, job);
    }
    return resolution;
  }

  #fillInBackground(lookup: Lookup, job: Job): void {
    const permit = this.#acquire(lookup);
    if (!permit) return;
    const exchange = { ...lookup.exchange, report: newReport() };
    const filled = this.#forward(
      { ...lookup, exchange, fullQuery: undefined },
      { ...job, whole: true },
      permit,
    );
    exchange.ctx.waitUntil(filled.then(discardBodyOf));
  }

  /** Every fetch goes through here, and only here is the lock released. */
  async #forward(lookup: Lookup, job: Job, held?: Permit<Entry>): Promise<Resolution> {
    const fetching = this.#forwarder.run(lookup, job);
    const hold = (permit: Permit<Entry>) => {
      const filled = fetching.then(({ partial, copy }) => {
        const body = partial?.body;
        if (partial && body instanceof FillBuffer) permit.offer(partial, () => body.isAlive);
        return copy;
      });
      // This also keeps the fetch going for the waiters if its own client hangs up.
      lookup.exchange.ctx.waitUntil(filled.then(permit.release, () => permit.release(undefined)));
    };
    if (held) hold(held);
    const { resolution, copy } = await fetching;
    // A request that did not queue has found something to share after all.
    const late = job.pass && copy && this.#acquire(lookup);
    if (late) hold(late);
    return resolution;
  }

  #acquire(lookup: Lookup): Permit<Entry> | undefined {
    return this.#lock.acquire(this.#parts.storage.nameOf(lookup), this.#parts.clock());
  }
}

/** A HEAD or a range of something unknown is passed on as it is: the whole might be gigabytes. */
function miss({ exchange: { facts } }: Lookup, forward: Job["forward"], reason: Job["reason"]): Job {
  const whole = facts.method === "GET" && !facts.headers.has("range");
  return { forward, reason, whole, shared: whole };
}

function notCached({ exchange }: Lookup, job: Job): Resolution {
  closeBody(job.stale?.entry);
  const response = errorPage(
    exchange.facts,
    504,
    "There is no stored copy, and the request allows nothing else.",
  );
  const answer = { response, requestTime: 0, responseTime: 0, stamp: 0, failed: true };
  return { answer, whole: false, decision: { outcome: "miss", reason: "only-if-cached", tier: "local" } };
}

function rangeStart({ exchange: { facts } }: Lookup, head: EntryHead): number {
  const range =
    facts.headers.has("range") && rangeOf(facts.headers, new Headers(head.headers), bodyLength(head));
  return typeof range === "object" ? range.start : 0;
}
