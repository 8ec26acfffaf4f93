import { expect, test } from "vitest";
import { createArrivals } from "../../../worker/pipeline/arrival.ts";
import { clientNetwork } from "../../../worker/util/address.ts";

function arrive({ headers = {}, peer, trusted = [], env = {}, url = "http://shop.example/" }) {
  const request = { url, method: "GET", headers: new Headers(headers), cf: peer && { clientIp: peer } };
  return createArrivals({ trusted_proxies: trusted, merge_slashes: true })(request, env);
}
const forged = {
  "cf-connecting-ip": "192.0.2.1",
  "x-forwarded-for": "192.0.2.2",
  "x-real-ip": "192.0.2.3",
  "x-forwarded-proto": "https",
};

test("on Cloudflare only CF-Connecting-IP names the client", () => {
  expect(arrive({ headers: forged }).facts).toMatchObject({ clientIp: "192.0.2.1", scheme: "http" });
});

test.each([
  ["198.51.100.7:5555", "198.51.100.7"],
  ["[2001:DB8:0::1]:5555", "2001:db8::1"],
  ["[::ffff:198.51.100.7]:5555", "198.51.100.7"],
])("under workerd the peer %s is the client, whatever the headers say", (peer, clientIp) => {
  expect(arrive({ headers: forged, peer }).facts).toMatchObject({ clientIp, scheme: "http" });
});

test("under wrangler dev no header names the client", () => {
  expect(arrive({ headers: forged, env: { MERLON_RUNTIME: "dev" } }).facts.clientIp).toBe("127.0.0.1");
});

test.each([
  ["192.0.2.66, 198.51.100.7", "198.51.100.7"],
  ["192.0.2.66, 198.51.100.7:4711, 10.0.0.9", "198.51.100.7"],
  ["10.0.0.8, 10.0.0.9", "10.0.0.8"],
  ["192.0.2.66, unknown", "10.0.0.1"],
  ["", "10.0.0.1"],
])("behind a trusted proxy, X-Forwarded-For %j gives %s", (hops, clientIp) => {
  const headers = { ...forged, "x-forwarded-for": hops };
  const arrival = arrive({ headers, peer: "10.0.0.1:1", trusted: ["10.0.0.0/8", "2001:db8::1"] });
  expect(arrival).toMatchObject({ viaTrustedProxy: true, facts: { clientIp, scheme: "https", port: 443 } });
});

test("a Host that would move the path is refused", () => {
  const request = { url: "http://shop.example/public?/admin", headers: { host: "shop.example/public?" } };
  expect(arrive(request).status).toBe(400);
});

test("a URL above 16 KB is refused", () => {
  expect(arrive({ url: `http://shop.example/${"a".repeat(16_384)}` }).status).toBe(414);
});

test("an IPv6 client stands for its /64", () => {
  expect(["2001:db8:1:2:3:4:5:6", "192.0.2.1"].map(clientNetwork)).toEqual([
    "2001:db8:1:2::/64",
    "192.0.2.1",
  ]);
});

test("Pseudo IPv4 gives way to the real address, on Cloudflare and through a trusted proxy", () => {
  const headers = { "cf-connecting-ip": "240.1.2.3", "cf-connecting-ipv6": "2001:DB8::7" };
  expect(arrive({ headers }).facts.clientIp).toBe("2001:db8::7");
  expect(arrive({ headers, peer: "10.0.0.1:1", trusted: ["10.0.0.1"] }).facts.clientIp).toBe("2001:db8::7");
  expect(arrive({ headers, peer: "10.0.0.1:1" }).facts.clientIp).toBe("10.0.0.1");
  expect(arrive({ headers: { ...headers, "cf-connecting-ip": "24.1.2.3" } }).facts.clientIp).toBe("24.1.2.3");
});
