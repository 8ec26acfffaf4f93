import { afterAll, beforeAll, expect, test } from "vitest";
import { folderWith, merlon } from "../../support/cli.ts";
import { startOrigin } from "../../support/origin.ts";
import { ADMIN_TOKEN, serve } from "../../support/serve.ts";

const QUOTE = 'The widget does not load with this line: <script src="/js/widget.js"></script> Any idea why?';
const FILE = "/ada/app/src/branch/main/.npmrc";

let origin;
let server;
beforeAll(async () => {
  origin = await startOrigin((request, response) => {
    response.statusCode = request.url.startsWith("/missing") ? 404 : 200;
    response.end();
  });
  server = await serve({ origin: origin.url, mode: "observe", live: { enabled: true } });
  for (const [issue, browser] of ["Firefox", "Chrome", "Safari"].entries()) {
    await send(`/ada/app/issues/${issue + 1}/comments`, browser, { content: QUOTE });
    await send(FILE, browser);
    await send("/missing", browser, { content: QUOTE });
  }
  await send("/ada/app/issues/1/comments", "Edge", { title: QUOTE });
  for (let page = 0; page < 25; page++) await send(`/pages/${page}`, "Opera", { text: QUOTE });
});
afterAll(() => Promise.all([server.stop(), origin.close()]));

async function send(path, browser, form) {
  const post = form && { method: "POST", body: new URLSearchParams(form) };
  return (await server.fetch(path, { headers: { "user-agent": browser }, ...post })).status;
}
const ask = async (query = "") => (await server.api(`/tune${query}`)).json();
const change = (method, route, body) => server.api(`/${route}`, { method, body: JSON.stringify(body) });

test("it proposes what several people sent, and says why it holds back the rest", async () => {
  const { flagged, proposals, heldBack } = await ask();
  expect(flagged).toBe(35);
  expect(proposals.map(({ paths, targets }) => [...paths, ...targets]).sort()).toEqual([
    ["/ada/app/issues/{number}/comments", "form.content"],
    [FILE, "managed-credential-file"],
  ]);
  expect(heldBack.map(({ cause, requests }) => [cause, requests])).toEqual([
    ["scanner", 25],
    ["refused", 3],
    ["few", 1],
  ]);
});

test("with trust one request is enough, and a path or a host narrows it", async () => {
  const { proposals } = await ask("?trust=true&path=/ada/app/issues");
  expect(proposals.map(({ targets }) => targets)).toEqual([["form.content", "form.title"]]);
  expect(await ask("?host=other.example")).toMatchObject({
    flagged: 0,
    proposals: [],
    notes: [expect.stringContaining("other hosts")],
  });
});

test("merlon tune prints the same proposals", async () => {
  const env = { MERLON_ADMIN_TOKEN: ADMIN_TOKEN };
  const { stdout } = await merlon(["tune", "--site", server.url, "--since", "1h"], { env });
  for (const { toml } of (await ask()).proposals) expect(stdout).toContain(toml);
  expect(stdout).toContain("35 requests flagged. 2 proposals");
});

test("it reads the server's log too, in which all of these came from one address", async () => {
  const options = { cwd: folderWith({ "merlon.toml": "" }), input: server.running.stdout };
  const read = async (...args) =>
    JSON.parse((await merlon(["tune", "-", "--json", ...args], options)).stdout);
  expect(await read()).toMatchObject({ flagged: 35, proposals: [], heldBack: [{ cause: "scanner" }] });
  const { proposals } = await read("--trust", "--path", "/ada/app/src");
  expect(proposals.map(({ paths }) => paths)).toEqual([[FILE]]);
});

test.for(["?trust=yes", "?from=yesterday", "?limit=3", "?path=admin"])("%s is refused", async (query) => {
  expect((await server.api(`/tune${query}`)).status).toBe(400);
});

test("a proposal can be applied as it is, opens no more than it says, and is not made again", async () => {
  const { proposals } = await ask();
  await change("PUT", "mode", { mode: "enforce" });
  expect(await send("/ada/app/issues/9/comments", "Lynx", { content: QUOTE })).toBe(403);
  for (const { route, body } of proposals) expect((await change("POST", route, body)).ok).toBe(true);
  expect(await ask()).toMatchObject({ covered: 7, proposals: [] });

  expect(await send("/ada/app/issues/9/comments", "Lynx", { content: QUOTE })).toBe(200);
  expect(await send(FILE, "Lynx")).toBe(200);
  expect(await send("/ada/app/issues/9/comments", "Lynx", { title: QUOTE })).toBe(403);
  expect(await send("/ada/app/issues/new/comments", "Lynx", { content: QUOTE })).toBe(403);
  expect(await send("/.npmrc", "Lynx")).toBe(403);
});
