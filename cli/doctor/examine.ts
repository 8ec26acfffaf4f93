// The checks that are made from outside. The Worker makes the rest, in worker/doctor/.
import {
  type Examination,
  type Finding,
  fail,
  ok,
  TEST_PAGES,
  TEST_TAG,
  type TestPage,
  warn,
} from "../../worker/doctor/wire.ts";
import { isOwnError } from "../../worker/http/pages.ts";
import { messageOf } from "../../worker/util/log.ts";

/** A purge answers after one lease, which is 25 s at most. */
const DEADLINE_MS = 60_000;
/** Requests may reach different isolates, so one look at a page says little. */
const LOOKS = 8;

type Api = <Answer>(path: string, body?: object) => Promise<Answer>;

/** A request that got no usable answer. */
class Unanswered extends Error {
  readonly mend: string;

  constructor(found: string, mend: string) {
    super(found);
    this.mend = mend;
  }
}

/** `site` and `admin` are origins. It stops at a fault that would only be repeated by every later check. */
export async function examine(site: string, admin: string, token: string | undefined): Promise<Finding[]> {
  const worker = await checking("worker", () => checkWorker(site));
  if (worker.some(({ status }) => status === "fail")) return worker;
  const route = await checking("route", () => checkRoute(site));
  const api = apiAt(admin, token);
  const inside = await checking("api", async () => (await api<Examination>("doctor", {})).findings);
  const purge = inside[0]?.check === "api" ? [] : await checking("purge", () => checkPurge(api));
  return [...worker, ...route, ...inside, ...purge];
}

async function checking(check: string, run: () => Promise<Finding | Finding[]>): Promise<Finding[]> {
  try {
    return [await run()].flat();
  } catch (error) {
    if (error instanceof Unanswered) return [fail(check, error.message, error.mend)];
    throw error;
  }
}

async function request(url: string, init: RequestInit = {}): Promise<Response> {
  try {
    return await fetch(url, { ...init, redirect: "manual", signal: AbortSignal.timeout(DEADLINE_MS) });
  } catch (error) {
    const found = `${new URL(url).origin} cannot be reached: ${messageOf((error as Error).cause ?? error)}.`;
    throw new Unanswered(
      found,
      "Check the URL, its DNS record and its certificate, and that Merlon is running.",
    );
  }
}

const jsonOf = (response: Response) => response.json<Record<string, unknown> | null>().catch(() => null);

async function checkWorker(site: string): Promise<Finding> {
  const response = await request(`${site}/_merlon/health`);
  const { status, headers } = response;
  if ((await jsonOf(response))?.status === "ok") return ok("worker", `Merlon answers at ${site}.`);
  const location = headers.get("location");
  if (location) {
    const mend = location.includes(".cloudflareaccess.com/")
      ? "Take this host out from behind Cloudflare Access, where the Cache API does not work either."
      : "Give the URL that visitors end up at.";
    return fail("worker", `${site} redirects to ${location}.`, mend);
  }
  return fail(
    "worker",
    `${site}/_merlon/health answered ${status}, and not from Merlon.`,
    status === 429
      ? "The free plan's requests for today may be spent. They return at midnight UTC."
      : `Give the Worker the route ${new URL(site).hostname}/* on a proxied DNS record. If it has that, its daily quota may be spent.`,
  );
}

/** A route may cover Merlon's own paths and not the site's. */
async function checkRoute(site: string): Promise<Finding> {
  // The query gets past stored copies, which would hide a dead origin.
  const { status, headers, body } = await request(`${site}/?merlon-doctor=${crypto.randomUUID()}`);
  await body?.cancel();
  if (isOwnError(headers))
    return fail(
      "route",
      `Merlon answered the front page with ${status}.`,
      "Mend the origin. If it is well, read Merlon's log.",
    );
  if (headers.has("merlon-request-id") || /\bMerlon;/.test(headers.get("cache-status") ?? ""))
    return ok("route", "The front page passes through Merlon.");
  return warn(
    "route",
    `The front page answered ${status} with no sign of Merlon's cache.`,
    "Unless a rule, a hook or the mode explains that, widen the route to /*, and set run_worker_first on any [assets].",
  );
}

function apiAt(origin: string, token: string | undefined): Api {
  return async <Answer>(path: string, body?: object) => {
    if (!token || !/^[\x20-\x7e]+$/.test(token))
      throw new Unanswered(
        "The other checks need the admin token.",
        "Set MERLON_ADMIN_TOKEN to the site's own.",
      );
    const response = await request(`${origin}/_merlon/api/${path}`, {
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
    const { status } = response;
    const answer = await jsonOf(response);
    if (response.ok && answer) return answer as Answer;
    if (status === 401 || status === 403)
      throw new Unanswered(
        `${origin} refused the token with ${status}.`,
        "Set MERLON_ADMIN_TOKEN to the site's admin token.",
      );
    if (status === 404) {
      const mend =
        "Set MERLON_ADMIN_TOKEN there, and deploy this release. If [admin] names a host, give it with --admin.";
      throw new Unanswered(`${origin} has no API for these checks.`, mend);
    }
    const found = `${path} answered ${status}${typeof answer?.error === "string" ? `: ${answer.error}` : "."}`;
    throw new Unanswered(found, "Mend the faults above, or else read Merlon's log.");
  };
}

/** Has two pages stored, purges one by URL and one by tag, and looks for the old copies. */
async function checkPurge(api: Api): Promise<Finding> {
  async function look(name: string): Promise<TestPage[]> {
    const pages: TestPage[] = [];
    while (pages.length < LOOKS) pages.push(await api<TestPage>(`doctor/${name}`));
    return pages;
  }
  const before = await Promise.all(TEST_PAGES.map(look));
  const old = new Set(before.flat().map(({ copy }) => copy));
  await api("purge", { files: [before[0]?.[0]?.url], tags: [TEST_TAG] });
  if (before.some((pages) => new Set(pages.map(({ copy }) => copy)).size === LOOKS))
    return fail(
      "purge",
      "A page that may be cached never was, so purges cannot be tried.",
      "Mend the cache and the objects first.",
    );
  const after = await Promise.all(TEST_PAGES.map(look));
  const failed = TEST_PAGES.filter((_, at) => after[at]?.some(({ copy }) => old.has(copy)));
  if (failed.length === 0) return ok("purge", "Stored pages were gone after a purge by URL and by tag.");
  return fail(
    "purge",
    `A page was still served after its purge by ${failed.map((by) => by.replace("url", "URL")).join(" and by ")}.`,
    "Switch off any cache in front of Merlon, such as Workers Cache, and give every server of the site the same objects.",
  );
}
