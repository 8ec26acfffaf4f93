import { expect, test } from "vitest";
import {
  templatePath,
  templateText,
  templateUrl,
  withoutCredential,
} from "../../../worker/analytics/views/anonymise.ts";

test.each([
  ["/users/12345/orders/7", "/users/:id/orders/:id"],
  ["/doc/3F2504E0-4F89-11D3-9A0C-0305E82C3301/edit", "/doc/:id/edit"],
  ["/item/507f1f77bcf86cd799439011", "/item/:id"],
  ["/run/01ARZ3NDEKTSV4RRFFQ69G5FAV", "/run/:id"],
  ["/watch/dQw4w9WgXcQ", "/watch/:id"],
  ["/reset/V1StGXR8_Z5jdHi6B-myT", "/reset/:id"],
  ["/c/cjld2cjxh0000qzrmn831i7rn", "/c/:id"],
  ["/dp/B08N5WRWNW", "/dp/:id"],
  ["/u/ada@example.com", "/u/:id"],
  ["/u/ada%40example.com/inbox", "/u/:id/inbox"],
  ["/invoice-1234567.pdf", "/invoice-:id.pdf"],
  ["/cart;jsessionid=ABC", "/cart"],
  ["/search?q=secret#top", "/search"],
])("%s becomes %s", (path, expected) => {
  expect(templatePath(path)).toBe(expected);
});

test.each([
  "/",
  "/blog/top-10-tips-for-2026/",
  "/api/v2/oauth2/callback",
  "/docs/getElementById",
  "/wiki/XMLHttpRequest",
  "/phones/iphone15pro",
  "/@ada",
  "/caf%C3%A9/%E6%97%A5%E6%9C%AC%E8%AA%9E",
  "/%E5%95%86%E5%93%81/%D0%BF%D1%80%D0%B8%D0%B2%D0%B5%D1%82",
  "/decade/defaced",
])("%s holds no id", (path) => {
  expect(templatePath(path)).toBe(path);
});

test.each([
  ["/users/ada", "/users/:name"],
  ["/users/ada/", "/users/:name"],
  ["/users/", "/users/"],
  ["/users/ada/7", "/users/ada/:id"],
  ["/docs/a/b", "/docs/*"],
  ["/docs", "/docs"],
])("with the owner's templates, %s becomes %s", (path, expected) => {
  expect(templatePath(path, ["/users/:name", "/docs/*"])).toBe(expected);
});

test("a URL loses its credentials, query and ids", () => {
  expect(templateUrl("https://ada:pw@cdn.example/u/42/a.png?sig=x", [])).toBe(
    "https://cdn.example/u/:id/a.png",
  );
  expect(templateUrl("data:image/png;base64,AAAA", [])).toBe("data:");
  expect(templateUrl("not a URL", [])).toBe("");
});

test("so does a message", () => {
  expect(
    templateText(
      "GET https://ada:pw@api.example/orders/9912345?token=abc failed for ada@example.com with 500",
    ),
  ).toBe("GET https://api.example/orders/:id failed for :id with 500");
  const plain = "TypeError: Cannot read properties of undefined (reading 'addEventListener')";
  expect(templateText(plain)).toBe(plain);
});

test.each([
  ["at https://a.example/back#access_token=abc&x", "at https://a.example/back#access_token=:id&x"],
  ['bad {"password": "open sesame","n":1}', 'bad {"password": :id,"n":1}'],
  ["Bearer abc.def was refused", "Bearer :id was refused"],
  ["Unexpected token ':'", "Unexpected token ':'"],
])("the message %s is kept as %s", (message, expected) => {
  expect(templateText(message)).toBe(expected);
});

test.each([
  ["/cart;jsessionid=1A530637289A03B0", "/cart;jsessionid=…"],
  ["/open/eyJhbGciOiJIUzI1NiJ9.e30.c2ln", "/open/eyJ…"],
  ["/reset-password/V1StGXR8_Z5jdHi6B-myT", "/reset-password/…"],
  ["/accounts/reset/MQ/c4x1ab-0f3a9c1d22e84b7f/", "/accounts/reset/…"],
  ["/email_verification/3f2504e0-4f89-11d3-9a0c-0305e82c3301", "/email_verification/…"],
])("the request's path %s is kept as %s", (path, expected) => {
  expect(withoutCredential(path)).toBe(expected);
});

test.each([
  "/assets/app.0f3a9c1d22e84b7f.js",
  "/conference/sessions/12",
  "/help/reset/top-10-tips-for-routers",
])("the request's path %s holds no credential", (path) => {
  expect(withoutCredential(path)).toBe(path);
});
