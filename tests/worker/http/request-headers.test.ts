import { expect, test } from "vitest";
import { RequestHeaders } from "../../../worker/http/request-headers.ts";
import { createArrivals } from "../../../worker/pipeline/arrival.ts";

test("a request's header reads the same from the list as from the runtime, whichever request was listed last", () => {
  const names = ["Cookie", "Set-Cookie", "Accept"];
  const headers = new Headers([
    ...names.flatMap((name) => [
      [name, "a"],
      [name, "b"],
    ]),
    ["Empty", ""],
  ]);
  const listed = new RequestHeaders(headers);
  expect(
    new RequestHeaders(new Headers({ cookie: "another visitor's", range: "bytes=0-" })).has("range"),
  ).toBe(true);
  for (const name of ["cookie", "set-cookie", "accept", "empty", "range"]) {
    expect(listed.get(name), name).toBe(headers.get(name));
  }
});

test("headers that are edited and arrive again are read as they now are", () => {
  const arrive = createArrivals({ trusted_proxies: [], merge_slashes: true });
  const request = new Request("https://shop.example/");
  for (const cookie of ["first", "second"]) {
    request.headers.set("cookie", cookie);
    expect(arrive(request, {}).facts.headers.get("cookie")).toBe(cookie);
  }
});
