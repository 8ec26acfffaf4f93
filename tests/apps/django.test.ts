// One story, in order: Django's real admin through the `django` preset, in Chromium.
import { beforeAll, expect, test } from "vitest";
import { appBehind, CODE, INJECTION, PASSWORD, submit, textOf } from "./app.ts";

const app = await appBehind("django");
const { page, site } = app;
const PAGES = `${site}/admin/flatpages/flatpage`;

beforeAll(async () => {
  app.run("django-admin", "startproject", "blog", ".");
  app.write(
    "with_pages.py",
    `from blog.settings import *
INSTALLED_APPS += ["django.contrib.sites", "django.contrib.flatpages"]
SITE_ID = 1`,
  );
  const manage = (...args) => ["python", "manage.py", ...args, "--settings=with_pages"];
  app.run(...manage("migrate"));
  const user = `User.objects.create_superuser("ada", password=${JSON.stringify(PASSWORD)})`;
  app.run(...manage("shell", "--command", `from django.contrib.auth.models import User; ${user}`));
  await app.start(...manage("runserver", "--noreload", `127.0.0.1:${app.port}`));
});

test("Ada signs in, and searches, filters and sorts", async () => {
  await page.goto(`${site}/admin/`);
  await submit(page, { "#id_username": "ada", "#id_password": PASSWORD }, "[type=submit]");
  await page.goto(`${site}/admin/auth/user/?q=ada&is_staff__exact=1&o=-1.2&_facets=True`);
  expect(await textOf(page)).toContain("1 user");
  await Promise.all([page.waitForNavigation(), page.click("#result_list tbody a")]);
  expect(await submit(page, { "#id_last_name": "O'Brien -- Smith" }, "[name=_save]")).toBe(302);
});

test("she saves a page that holds code, and edits it", async () => {
  await page.goto(`${PAGES}/add/`);
  const values = { "#id_url": "/about/", "#id_title": "About", "#id_sites": "1", "#id_content": CODE };
  expect(await submit(page, values, "[name=_continue]")).toBe(302);
  const embed = '<iframe src="/video" onload="resize(this)"></iframe>';
  expect(await submit(page, { "#id_content": `${CODE}\n${embed}` }, "[name=_continue]")).toBe(302);
  expect(await page.$eval("#id_content", ({ value }) => value)).toBe(`${CODE}\n${embed}`);
});

test("she adds a user", async () => {
  await page.goto(`${site}/admin/auth/user/add/`);
  const user = { "#id_username": "bob", "#id_password1": PASSWORD, "#id_password2": PASSWORD };
  expect(await submit(page, user, "[name=_save]")).toBe(302);
});

test("attacks in other fields are blocked", async () => {
  await page.goto(`${PAGES}/1/change/`);
  await app.expectBlocked("form.template_name", () =>
    submit(page, { "#id_template_name": "../../../../etc/passwd" }, "[name=_save]"),
  );
  await app.expectBlocked("query.q", async () =>
    (await page.goto(`${PAGES}/?q=${encodeURIComponent(INJECTION)}`)).status(),
  );
});
