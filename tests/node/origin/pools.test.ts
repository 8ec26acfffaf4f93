import { once } from "node:events";
import { request } from "node:http";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startOrigin } from "../../support/origin.ts";
import { serve } from "../../support/serve.ts";
import { sleep, until } from "../../support/wait.ts";

const NAMES = ["a", "b", "c"];
/** How each server answers, by pool: "ok" unless a test says "hang", "hang up" or a status. */
const moods = {};
let servers;
let relay;
let merlon;

const seenBy = (pool) =>
  NAMES.map((name) => servers[name].requests.filter(({ url }) => url.includes(`/${pool}/`)).length);
const ask = async (pool, options) => {
  const { status, body } = await merlon.raw(`/${pool}/`, options);
  return status === 200 ? String(body) : status;
};
async function askTimes(count, pool) {
  const answers = [];
  while (answers.length < count) answers.push(await ask(pool));
  return answers.join("");
}

beforeAll(async () => {
  const start = (name) =>
    startOrigin(({ url }, response) => {
      const mood = moods[url.split("/")[1]]?.[name] ?? 200;
      if (mood === "hang up") response.destroy();
      else if (mood !== "hang") response.writeHead(mood, { location: "/base/next" }).end(name);
    });
  servers = Object.fromEntries(await Promise.all(NAMES.map(async (name) => [name, await start(name)])));
  relay = await startOrigin(({ url, headers }, response) => {
    request(merlon.url + url, { headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode)),
    ).end();
  });
  const [a, b, c] = NAMES.map((name) => servers[name].url);
  const origins = {
    weighted: { urls: [a, b], weights: [3, 1] },
    failover: { urls: [a, b], max_failures: 2, cooldown: 60 },
    returning: { urls: [a], fallback_urls: [b], max_failures: 1, cooldown: 0.3 },
    proxied: { urls: [a], fallback_urls: [b], max_failures: 100 },
    poison: { urls: [a, b, c] },
    writes: { urls: [a, b], max_failures: 100 },
    unsafe: { urls: [a, b] },
    slow: { urls: [a], timeout: 0.3 },
    sluggish: { urls: [a, b], timeout: 0.5 },
    late: { urls: [a, b], timeout: 0.3, retry_within: 0.1 },
    upload: { urls: [a], timeout: 1 },
    prefixed: { urls: [`${a}/base/`], host_header: "app.internal" },
    loop: { urls: [relay.url] },
  };
  const routes = Object.keys(origins).map((origin) => ({
    expression: `starts_with(http.request.uri.path, "/${origin}/")`,
    origin,
    retry: origin !== "unsafe",
  }));
  const moved = { host_header: "moved.internal", origin: { port: servers.c.port } };
  const rules = [
    { expression: 'http.request.uri.path eq "/moved/"', action: "route", action_parameters: moved },
  ];
  merlon = await serve({ origin: a, origins, routes, rules, cache: { collapse_timeout: 600 } });
});

afterAll(async () => {
  await Promise.all([relay, ...Object.values(servers)].map((server) => server.close()));
  await merlon.stop();
});

test("weights share the requests smoothly", async () => {
  expect(await askTimes(8, "weighted")).toBe("aabaaaba");
});

test("a failing server's requests go to another, and then it is taken out", async () => {
  moods.failover = { a: 503 };
  expect(await askTimes(10, "failover")).toBe("b".repeat(10));
  expect(seenBy("failover")).toEqual([2, 10, 0]);
  await until(() => merlon.logs().some((line) => line.merlon === "origin-down" && line.pool === "failover"));
});

test("a fallback serves only until the server is back", async () => {
  expect(await askTimes(2, "returning")).toBe("aa");
  moods.returning = { a: "hang up" };
  expect(await askTimes(2, "returning")).toBe("bb");
  moods.returning = {};
  await until(async () => (await ask("returning")) === "a");
  expect(await askTimes(3, "returning")).toBe("aaa");
});

test("one poisonous request does not visit every server", async () => {
  moods.poison = { a: "hang up", b: "hang up", c: "hang up" };
  expect(await ask("poison")).toBe(502);
  expect(seenBy("poison").filter((count) => count > 0)).toHaveLength(2);
});

test.each([
  ["a POST", "writes", { method: "POST", body: "x" }, 1],
  ["a PUT too long to hold", "writes", { method: "PUT", body: Buffer.alloc(1_000_000) }, 1],
  ["a DELETE", "writes", { method: "DELETE" }, 2],
  ["a GET on a route with retry = false", "unsafe", {}, 1],
])("%s is sent the right number of times", async (_, pool, options, times) => {
  moods[pool] = { a: 503, b: 503 };
  const total = () => seenBy(pool).reduce((sum, count) => sum + count);
  const before = total();
  expect(await ask(pool, options)).toBe(503);
  expect(total() - before).toBe(times);
});

test("a slow server gives 504, or way to another within the deadline", async () => {
  for (const pool of ["slow", "sluggish", "late"]) moods[pool] = { a: "hang" };
  const answers = await Promise.all([
    ask("slow"),
    ask("slow", { method: "POST", body: Buffer.alloc(500_000) }),
    ask("sluggish"),
    ask("late"),
  ]);
  expect(answers).toEqual([504, 504, "b", 504]);
  expect(seenBy("slow")).toEqual([2, 0, 0]);
});

test("a slow upload is not taken for a slow origin", async () => {
  const upload = request(`${merlon.url}/upload/`, {
    method: "POST",
    agent: false,
    headers: { "content-length": "600000" },
  });
  const answered = once(upload, "response");
  upload.write(Buffer.alloc(500_000));
  await sleep(1500);
  upload.end(Buffer.alloc(100_000));
  expect((await answered)[0].resume().statusCode).toBe(200);
});

test("a URL's path goes before each request's, and comes off redirects", async () => {
  moods.base = { a: 302 };
  const { headers } = await merlon.raw("/prefixed/x?y=1");
  expect(servers.a.requests.at(-1)).toMatchObject({
    url: "/base/prefixed/x?y=1",
    headers: { host: "app.internal" },
  });
  expect(headers.location).toBe(`${merlon.url}/next`);
});

test("a `route` rule changes the port and the Host", async () => {
  expect(await ask("moved")).toBe("c");
  expect(servers.c.requests.at(-1).headers.host).toBe("moved.internal");
});

test("an origin that leads back to Merlon gives 508, without waiting on itself", async () => {
  expect(await ask("loop")).toBe(508);
  expect(relay.requests).toHaveLength(1);
});

test.each([520, 521, 522, 523, 524, 525, 526, 527, 530])(
  "a %i from a proxy in front of a server is its failure",
  async (status) => {
    moods.proxied = { a: status };
    expect(await ask("proxied")).toBe("b");
  },
);

test("a GET's body is sent again to the next server", async () => {
  moods.proxied = { a: 503 };
  expect(await ask("proxied", { headers: { "content-length": "3" }, body: "q=1" })).toBe("b");
  expect(["a", "b"].map((name) => String(servers[name].requests.at(-1).body))).toEqual(["q=1", "q=1"]);
});
