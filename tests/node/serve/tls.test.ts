import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { get } from "node:https";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { readCertificate } from "../../../cli/serve/tls.ts";
import { redirectToHttps } from "../../../worker/self-hosted/redirect.ts";
import { folderWith } from "../../support/cli.ts";
import { startOrigin } from "../../support/origin.ts";
import { rawRequest, serve } from "../../support/serve.ts";

function newPair(keyType) {
  const cwd = folderWith();
  const command = `req -x509 -newkey ${keyType} -nodes -days 2 -keyout key.pem -out cert.pem -subj /CN=shop.example
    -addext subjectAltName=DNS:shop.example`;
  execFileSync("openssl", command.split(/\s+/), { cwd, stdio: "pipe" });
  return Object.fromEntries(
    ["cert", "key"].map((name) => [name, readFileSync(join(cwd, `${name}.pem`), "utf8")]),
  );
}
const [first, renewed] = [newPair("rsa:2048"), newPair("ec -pkeyopt ec_paramgen_curve:prime256v1")];
let origin;
let server;

beforeAll(async () => {
  origin = await startOrigin();
  server = await serve(
    { origin: origin.url },
    {
      files: { "cert.pem": first.cert, "key.pem": first.key },
      args: ["--tls-cert", "cert.pem", "--tls-key", "key.pem", "--redirect-port", "0"],
    },
  );
});
afterAll(() => Promise.all([server.stop(), origin.close()]));

/** What the origin was sent for a visitor who trusts this one certificate. */
async function visitTrusting({ cert: ca }) {
  const options = { ca, servername: "shop.example", headers: { host: "shop.example" }, agent: false };
  const [response] = await once(get(server.url, options), "response");
  return JSON.parse(Buffer.concat(await response.toArray())).headers;
}

test("HTTPS reaches the origin with the client's address, and a reload takes only a whole new pair", async () => {
  const expected = { host: "shop.example", "x-forwarded-proto": "https", "x-forwarded-for": "127.0.0.1" };
  expect(await visitTrusting(first)).toMatchObject(expected);
  writeFileSync(join(server.site, "cert.pem"), renewed.cert);
  expect(await server.reload()).toContain("cert.pem: error: it is not the certificate of the key in key.pem");
  expect(await visitTrusting(first)).toMatchObject(expected);

  writeFileSync(join(server.site, "key.pem"), renewed.key);
  expect(await server.reload()).not.toContain("did not hand over");
  expect(await visitTrusting(renewed)).toMatchObject(expected);
  await expect(visitTrusting(first)).rejects.toThrow("self-signed");
  expect(existsSync(join(server.folder, "runtime/key.pem"))).toBe(false);
});

test("plain HTTP is redirected, and never reaches the origin", async () => {
  const [plain] = /(?<=redirecting from )\S+/.exec(server.running.stderr);
  const asked = origin.requests.length;
  const ask = async (path, host, method) => {
    const { status, headers } = await rawRequest(plain, path, { method, headers: { host } });
    return [status, headers.location];
  };
  expect(await ask("/a%20b?c=d", "shop.example:8080")).toEqual([
    301,
    `https://shop.example:${server.port}/a%20b?c=d`,
  ]);
  expect(await ask("//evil.example", "shop.example", "POST")).toEqual([
    308,
    "https://shop.example//evil.example",
  ]);
  expect(await ask("/", "shop.example@evil.example")).toEqual([400, undefined]);
  expect(origin.requests).toHaveLength(asked);
});

test.each([
  ["[::1]", { https: 8443, redirect: 80 }, "https://[::1]:8443/"],
  ["shop.example:8080", { https: 443, redirect: 8080 }, "https://shop.example/"],
])("a visitor to %s on %j goes to %s", (host, ports, location) => {
  const request = { url: `http://${host}/`, method: "GET", headers: new Headers({ host }) };
  expect(redirectToHttps(request, ports).headers.get("location")).toBe(location);
});

function read(files) {
  const folder = folderWith(files);
  return readCertificate({ cert: join(folder, "cert"), key: join(folder, "key") });
}

test("a pair in one file, as Windows saves it, is the same pair", () => {
  const both = `\ufeffBag Attributes\n${first.key}${first.cert}`.replaceAll("\n", "\r\n");
  expect(read({ cert: both, key: both })).toEqual(read(first));
});

const locked = execFileSync("openssl", ["pkey", "-aes128", "-passout", "pass:word"], { input: first.key });
test.each([
  ['no "BEGIN CERTIFICATE"', { cert: first.key, key: first.cert }],
  ['no "BEGIN PRIVATE KEY"', { cert: first.cert, key: first.cert }],
  ["has a passphrase", { cert: first.cert, key: locked }],
  ["must come first", { cert: renewed.cert + first.cert, key: first.key }],
  ["cut short", { cert: first.cert + renewed.cert.slice(0, 200), key: first.key }],
  ["no such file", { cert: first.cert }],
])("a pair that cannot work is refused: %s", (cause, files) => expect(() => read(files)).toThrow(cause));
