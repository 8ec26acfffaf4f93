// Each case misses for real, the store's labels are turned into a rule, and that is pasted into merlon.toml.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { cacheRuleFor } from "../../../dashboard/advice/cache-rule.ts";
import { MISS_REASONS } from "../../../dashboard/advice/miss-reasons.ts";
import { folderWith, merlon } from "../../support/cli.ts";
import { startOrigin } from "../../support/origin.ts";
import { serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

/** What the origin sends under /REASON/, so that the cache gives that reason. */
const ANSWERS = {
  "no-lifetime": {},
  "no-validator": { "cache-control": "max-age=0" },
  private: { "cache-control": "private" },
  "no-store": { "cache-control": "no-store" },
  "set-cookie": { "set-cookie": "seen=1" },
  cookie: { "content-type": "image/png" },
  ttl: { "cache-control": "max-age=0", etag: '"1"' },
  cold: { "cache-control": "max-age=600" },
};
/** The usual headers of a page. Each has several obstacles, of which the cache names one. */
const FRAMEWORKS = {
  "next.js": {
    "cache-control": "private, no-cache, no-store, max-age=0, must-revalidate",
    vary: "rsc, next-router-state-tree, next-router-prefetch, Accept-Encoding",
  },
  php: {
    "cache-control": "no-store, no-cache, must-revalidate",
    expires: "Thu, 19 Nov 1981 08:52:00 GMT",
    pragma: "no-cache",
    "set-cookie": "PHPSESSID=abc; path=/",
  },
  laravel: {
    "cache-control": "no-cache, private",
    "set-cookie": ["XSRF-TOKEN=abc; path=/", "shop_session=def; path=/; httponly"],
  },
  django: { "cache-control": "max-age=0", vary: "Cookie", "set-cookie": "csrftoken=abc; Path=/" },
};
const REASONS = Object.keys(ANSWERS);
const WRITTEN_AS_A_RULE = `it's'''*%22%20or%20true%20or%20%22%0A[[rules]]`;
const pathOf = (reason) => `/${reason}/${WRITTEN_AS_A_RULE}`;

let origin;
let after;
let checked;
let visits = 0;
const advice = {};
const misses = {};

/** Whether the origin was asked. */
async function visit(server, reason, { path = pathOf(reason), headers = {} } = {}) {
  const asked = origin.requests.length;
  const target = reason === "cold" ? `${path}?utm_source=${visits++}` : path;
  await server.raw(target, { headers: { ...(reason === "cookie" && { cookie: "theme=dark" }), ...headers } });
  return origin.requests.length > asked;
}

beforeAll(async () => {
  origin = await startOrigin((request, response) => {
    response
      .writeHead(200, {
        "content-type": "text/html",
        ...{ ...ANSWERS, ...FRAMEWORKS }[request.url.split("/")[1]],
      })
      .end("Hello");
  });
  const head = `origin = "${origin.url}"\n[waf]\naction = "off"\n`;
  const before = await serve(head);
  for (const reason of [...REASONS, ...REASONS, ...REASONS]) await visit(before, reason);
  for (const reason of REASONS) {
    const labelsBy = async (group) => {
      const query = new URLSearchParams({ path: pathOf(reason), reason, group });
      return (await (await before.api(`/analytics/requests?${query}`)).json()).rows[0].labels;
    };
    advice[reason] = cacheRuleFor({ ...(await labelsBy("host,path,reason")), ...(await labelsBy("status")) });
  }
  for (const name of Object.keys(FRAMEWORKS)) {
    await before.raw(`/${name}/`);
    const { rows } = await (
      await before.api(`/analytics/requests?path=/${name}/&group=host,path,reason`)
    ).json();
    misses[name] = { ...rows[0].labels, status: "200" };
    advice[name] = cacheRuleFor(misses[name]);
  }
  await before.stop();

  // The first is pasted twice, as someone who still sees old misses would.
  const toml = [head, advice.php.toml, ...Object.values(advice).map(({ toml }) => toml)].join("\n");
  checked = await merlon(["check"], { cwd: folderWith({ "merlon.toml": toml }) });
  after = await serve(toml);
});

afterAll(() => Promise.all([after?.stop(), origin.close()]));

test("every reason that has a rule is tried here, and the rules pass the check", () => {
  expect(REASONS).toEqual(Object.keys(MISS_REASONS).filter((reason) => MISS_REASONS[reason].fix));
  expect(checked.status, checked.stderr).toBe(0);
});

describe.each(REASONS)("the rule for %s", (reason) => {
  const alwaysMisses = async (options) => {
    for (let tries = 0; tries < 3; tries++) expect(await visit(after, reason, options)).toBe(true);
  };

  test("ends the misses", async () => {
    await until(async () => !(await visit(after, reason)), { timeout: 10_000 });
    expect(await visit(after, reason)).toBe(false);
  });

  test("leaves other paths and hosts alone", async () => {
    await alwaysMisses({ path: `${pathOf(reason)}x` });
    await alwaysMisses({ path: `/${reason}/it's` });
    await alwaysMisses({ headers: { host: "other.example" } });
  });

  test("says that it empties the cache", () => {
    expect(advice[reason].cautions.join(" ")).toContain("empties the whole cache");
  });

  if (reason !== "cold") {
    test("warns that the page may be personal", () => {
      expect(advice[reason].cautions[0]).toContain("may be a personal page");
    });
  }

  if (MISS_REASONS[reason].fix.shares) {
    test("gives a signed-in visitor no shared copy", async () => {
      await alwaysMisses({ headers: { cookie: "session=1" } });
      await alwaysMisses({ headers: { authorization: "Bearer visitor" } });
    });
  }
});

describe.each(Object.keys(FRAMEWORKS))("the one rule for a page of %s", (name) => {
  const path = `/${name}/`;

  test("gives hits, to visitors with harmless cookies too, of a copy that was made for nobody", async () => {
    const first = await after.raw(path, { headers: { cookie: "theme=dark" } });
    expect(first.headers["set-cookie"]).toBeUndefined();
    expect(origin.requests.at(-1).headers.cookie).toBeUndefined();
    await until(async () => !(await visit(after, name, { path })), { timeout: 10_000 });
    for (const cookie of ["_ga=GA1.1.2; sidebar=open", "merlon_clearance=abc.def"])
      expect(await visit(after, name, { path, headers: { cookie } })).toBe(false);
  });

  test.each(["PHPSESSID=1", "_ga=1; shop_session=1", "connect.sid=1", "__Secure-authjs.session-token=1"])(
    "leaves a visitor with %s their own page",
    async (cookie) => {
      expect(await visit(after, name, { path, headers: { cookie } })).toBe(true);
      expect(origin.requests.at(-1).headers.cookie).toBe(cookie);
    },
  );

  test("lets a form that posts there set its cookie", async () => {
    const { headers } = await after.raw(path, { method: "POST" });
    expect(headers["set-cookie"] ?? []).toEqual([FRAMEWORKS[name]["set-cookie"] ?? []].flat());
  });

  test("is not offered again once it is live", async () => {
    const { rules } = await (await after.api("/rules")).json();
    expect(cacheRuleFor(misses[name], rules)).toEqual({
      effect: expect.stringContaining("already live"),
      cautions: [],
    });
  });
});

test.each([
  [{ reason: "authorization" }, "Authorization header"],
  [{ reason: "deception" }, "contradicts"],
  [{ reason: "session" }, "bypass_cookies"],
  [{ status: "500" }, "mostly answers 500"],
  [{ path: "(other)" }, "rare URLs"],
  [{ reason: "constructor" }, "Too many reasons"],
])("no rule is offered for %o", (changes, explanation) => {
  const miss = { host: "a.example", path: "/", reason: "no-lifetime", status: "200" };
  expect(cacheRuleFor({ ...miss, ...changes })).toEqual({
    effect: expect.stringContaining(explanation),
    cautions: [],
  });
});
