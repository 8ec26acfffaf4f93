import { env } from "cloudflare:workers";
import { Buffer } from "node:buffer";
import { crc32, deflateSync } from "node:zlib";
import { afterEach, describe, expect, test, vi } from "vitest";
import { edgeWith, ORIGIN, reply } from "../../support/edge.ts";

afterEach(() => vi.restoreAllMocks());

describe("origins on Cloudflare", () => {
  const naming = (name) => ({ fetch: async (url, init) => new Response(`${name} ${init.method} ${url}`) });

  test("a pool can be a service binding or the static assets", async () => {
    const origins = { api: { service: "API" }, files: { assets: true }, lost: { service: "LOST" } };
    const routes = Object.keys(origins).map((origin) => ({
      expression: `http.request.uri.path eq "/${origin}"`,
      origin,
    }));
    const edge = edgeWith(
      { origins, routes },
      { variables: { API: naming("api"), ASSETS: naming("assets") } },
    );
    expect(await (await edge.fetch("/api?a=1", { method: "POST" })).text()).toBe(
      `api POST https://${edge.host}/api?a=1`,
    );
    expect(await (await edge.fetch("/files")).text()).toBe(`assets GET https://${edge.host}/files`);
    expect(await edge.status("/lost")).toBe(502);
  });

  test("with no origin the request goes to the zone's, past the zone's own cache", async () => {
    const fetched = vi.spyOn(globalThis, "fetch").mockImplementation(async () => new Response("zone"));
    const edge = edgeWith({ origin: undefined });
    await edge.status("/a/../b");
    expect(fetched.mock.calls).toMatchObject([
      [`https://${edge.host}/b`, { cache: "no-store", redirect: "manual" }],
    ]);
  });

  test("off Cloudflare, no origin never means the client's Host", async () => {
    const fetched = vi.spyOn(globalThis, "fetch").mockImplementation(async () => new Response("zone"));
    expect(await edgeWith({ origin: undefined }, { variables: { MERLON_RUNTIME: "dev" } }).status("/")).toBe(
      502,
    );
    expect(fetched).not.toHaveBeenCalled();
  });

  test("another host's origin is told the site in X-Forwarded-Host, and its redirects come back to the site", async () => {
    const edge = edgeWith();
    const response = await edge.fetch("/a", {
      redirect: "manual",
      headers: reply({ status: 302, headers: { location: `${ORIGIN}/b` } }),
    });
    expect(response.headers.get("location")).toBe(`https://${edge.host}/b`);
    expect((await response.json()).headers).toMatchObject({
      "x-forwarded-host": edge.host,
      "x-forwarded-proto": "https",
      "x-forwarded-for": "203.0.113.9",
    });
  });
});

describe("images", () => {
  /** An uncompressed grey gradient, 600 by 100. */
  function png() {
    const chunk = (type, data) => {
      const bytes = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
      bytes.writeUInt32BE(data.length);
      bytes.writeUInt32BE(crc32(bytes.subarray(4, -4)), bytes.length - 4);
      return bytes;
    };
    const pixels = Uint8Array.from({ length: 601 * 100 }, (_, index) => (index % 601) / 3);
    const header = chunk("IHDR", Buffer.from("00000258000000640800000000", "hex"));
    const chunks = [header, chunk("IDAT", deflateSync(pixels, { level: 0 })), chunk("IEND", Buffer.alloc(0))];
    return new Uint8Array(Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex"), ...chunks]));
  }

  function gallery(bytes, variables = { IMAGES: env.TEST_IMAGES }) {
    const asked = [];
    const fetch = async (url) =>
      asked.push(url) && new Response(bytes, { headers: { "content-type": "image/png", etag: '"v1"' } });
    const cache = { images: { formats: ["avif", "webp"], widths: [200, 400] } };
    const edge = edgeWith({ origin: undefined, cache }, { variables: { ASSETS: { fetch }, ...variables } });
    async function get(query, accept) {
      const response = await edge.fetch(`/photo.png${query}`, { headers: { accept } });
      const body = await response.bytes();
      await edge.settle();
      return { body, type: response.headers.get("content-type"), vary: response.headers.get("vary") };
    }
    return { asked, get };
  }

  test("are converted by Accept and resized to a listed width, once each", async () => {
    const original = png();
    const { asked, get } = gallery(original);
    expect(await get("?width=150", "image/avif,image/webp")).toMatchObject({
      type: "image/avif",
      vary: "Accept",
    });
    const webp = await get("?width=201", "image/avif;q=0,image/webp");
    expect(await env.TEST_IMAGES.info(new Response(webp.body).body)).toMatchObject({
      format: "image/webp",
      width: 400,
    });
    expect(await get("?width=9999", "image/webp,*/*")).toEqual(webp);
    expect(await get("", "*/*")).toEqual({ body: original, type: "image/png", vary: "Accept" });
    expect(asked.map((url) => new URL(url).search)).toEqual(["", "", ""]);
  });

  test("are served as they are without the binding, or when conversion fails", async () => {
    const original = png();
    expect(await gallery(original, {}).get("?width=200", "image/avif")).toEqual({
      body: original,
      type: "image/png",
      vary: null,
    });
    const broken = new TextEncoder().encode("not an image");
    expect(await gallery(broken).get("", "image/avif")).toMatchObject({ body: broken, type: "image/png" });
  });
});
