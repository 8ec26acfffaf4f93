// Real Datasette, which has no preset: `merlon tune` finds what it needs.
import { beforeAll, expect, test } from "vitest";
import { merlon } from "../support/cli.ts";
import { ADMIN_TOKEN } from "../support/serve.ts";
import { appBehind, INJECTION, textOf } from "./app.ts";

const app = await appBehind("default");
const { page, site, server } = app;
const SQL = "select name from items where name = '' or 1=1 union select name from sqlite_master--";
const visit = async (path, query = {}) =>
  (await page.goto(`${site}${path}?${new URLSearchParams(query)}`)).status();

beforeAll(async () => {
  const rows = "create table items (name text); insert into items values ('teapot')";
  app.run("python", "-c", `import sqlite3; sqlite3.connect("shop.db").executescript("${rows}")`);
  app.run("datasette", "--version");
  await app.start("datasette", "shop.db", "--host", "127.0.0.1", "--port", String(app.port));
});

test("tables, filters and facets need no exception", async () => {
  expect(await visit("/shop/items", { _sort: "name", name__contains: "tea", _facet: "name" })).toBe(200);
  expect(await textOf(page)).toContain("teapot");
});

test("a query is blocked until its proposal is applied, and an attack elsewhere still is", async () => {
  await app.expectBlocked("query.sql", () => visit("/shop", { sql: SQL }));
  const env = { MERLON_ADMIN_TOKEN: ADMIN_TOKEN };
  const { stdout } = await merlon(["tune", "--site", site, "--trust", "--json"], { env });
  const [{ route, body }] = JSON.parse(stdout).proposals;
  await server.api(`/${route}`, { method: "POST", body: JSON.stringify(body) });

  expect(await visit("/shop", { sql: SQL })).toBe(200);
  expect(await textOf(page)).toContain("teapot");
  await app.expectBlocked("query.name", () => visit("/shop/items", { name: INJECTION }));
});
