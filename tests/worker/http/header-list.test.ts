import { expect, test } from "vitest";
import { requestHeader, requestHeaderList } from "../../../worker/http/header-list.ts";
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
  for (const listed of [headers, new Headers({ cookie: "another visitor's", range: "bytes=0-" })]) {
    requestHeaderList(listed);
    for (const name of ["cookie", "set-cookie", "accept", "empty", "range"]) {
      expect(requestHeader(headers, name), name).toBe(headers.get(name));
    }
  }
});

test("headers that are edited and arrive again are read as they now are", () => {
  const arrive = createArrivals({ trusted_proxies: [], merge_slashes: true });
  const request = new Request("https://shop.example/");
  for (const cookie of ["first", "second"]) {
    request.headers.set("cookie", cookie);
    expect(requestHeader(arrive(request, {}).facts.headers, "cookie")).toBe(cookie);
  }
});
