// Cloudflare's own parts, failing at random under load. `npm run soak` does the same to origins, clients and the process.
import { env } from "cloudflare:workers";
import { expect, onTestFinished, test, vi } from "vitest";
import { seeded } from "../../../bench/random.ts";
import { OBJECT_BINDINGS } from "../../../worker/storage/bindings.ts";
import { edgeWith, fragile, reply } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";
import { rule, SQL_INJECTION, under } from "../../support/rules.ts";

const TOKEN = "a-token";
const PAGES = 12;

/** The same object, except that its methods throw whenever `fails` says so. */
function failing(target, fails) {
  return new Proxy(target, {
    get: (_, method) =>
      method === "then"
        ? undefined
        : async (...args) => {
            if (fails()) throw new Error("injected fault");
            return target[method](...args);
          },
  });
}

function failingObjects(fails) {
  const namespace = (real) =>
    new Proxy(real, {
      get:
        (_, method) =>
        (...args) =>
          method.startsWith("get") ? failing(real[method](...args), fails) : real[method](...args),
    });
  return Object.fromEntries(Object.keys(OBJECT_BINDINGS).map((name) => [name, namespace(env[name])]));
}

test.each(["off", "regional"])(
  "with the upper tier %s, failing objects, a failing Cache API and traps never give a wrong body",
  async (tiered) => {
    const logs = captureLogs();
    const random = seeded(1).uniform;
    const fails = () => random() < 0.15;
    const open = caches.open.bind(caches);
    const spy = vi.spyOn(caches, "open").mockImplementation(async (name) => failing(await open(name), fails));
    onTestFinished(() => spy.mockRestore());

    const config = {
      cache: { tiered, purge_lease: 0.1 },
      analytics: { enabled: true },
      rules: [{ ...rule("block", under("/mine/")), ratelimit: { period: 60, requests_per_period: 1e6 } }],
    };
    const variables = { ...failingObjects(fails), MERLON_ADMIN_TOKEN: TOKEN };
    const first = fragile(() => edgeWith(config, { variables }));
    const edges = [first, edgeWith(config, { variables, site: first.site })];
    const anyEdge = () => edges[Math.floor(random() * edges.length)];
    const versions = Array(PAGES).fill(0);
    const purged = Array(PAGES).fill(0);
    const statuses = [];

    async function visit(user) {
      const page = Math.floor(random() * PAGES);
      const personal = random() < 0.3;
      const path = `/${personal ? "mine" : "shared"}/${page}`;
      const oldestAllowed = personal ? 0 : purged[page];
      const owner = personal ? user : "anyone";
      const answer = {
        headers: { "cache-control": personal ? "private" : "max-age=600" },
        body: `${path} ${owner} ${versions[page]}`,
      };
      const response = await anyEdge().fetch(path, { headers: reply(answer) });
      const [gotPath, gotOwner, version] = (await response.text()).split(" ");
      statuses.push(response.status);
      if (response.status === 503) return;
      expect([response.status, gotPath, gotOwner]).toEqual([200, path, owner]);
      expect(Number(version)).toBeGreaterThanOrEqual(oldestAllowed);
    }

    async function publish(page) {
      const version = ++versions[page];
      const body = JSON.stringify({ files: [`https://${first.host}/shared/${page}`] });
      const status = await anyEdge().status("/_merlon/api/purge", {
        method: "POST",
        body,
        headers: { authorization: `Bearer ${TOKEN}` },
      });
      if (status === 200) purged[page] = version;
    }

    for (let round = 0; round < PAGES; round++) {
      if (round % 4 === 2) first.corrupt();
      await Promise.all([publish(round), ...Array.from({ length: 30 }, (_, user) => visit(`user${user}`))]);
      expect(await anyEdge().status(SQL_INJECTION)).toBe(403);
    }
    await Promise.all(edges.map((edge) => edge.settle()));

    expect(statuses.filter((status) => status === 503)).toHaveLength(3);
    expect(purged.filter(Boolean).length).toBeGreaterThan(PAGES / 2);
    expect(logs("degraded").length).toBeGreaterThan(0);
  },
);
