import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { folderWith } from "../../support/cli.ts";
import { serve } from "../../support/serve.ts";

/** An HTTPS origin on loopback, with a new self-signed certificate for `name`. It answers with the Host it got. */
async function startSecureOrigin(name) {
  const folder = folderWith();
  const command = `req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem -subj /CN=${name}
    -addext subjectAltName=DNS:${name} -addext basicConstraints=critical,CA:FALSE`;
  execFileSync("openssl", command.split(/\s+/), { cwd: folder, stdio: "pipe" });
  const [key, cert] = ["key.pem", "cert.pem"].map((file) => readFileSync(join(folder, file)));
  const server = createServer({ key, cert }, (request, response) => response.end(request.headers.host));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `https://localhost:${server.address().port}`, certificate: join(folder, "cert.pem") };
}

test.each([
  ["is trusted", "localhost", true, { status: 200, body: Buffer.from("shop.example") }],
  ["is not trusted", "localhost", false, { status: 502 }],
  ["names the client's host and not its own", "shop.example", true, { status: 502 }],
])("an origin whose certificate %s", async (_, name, trusted, expected) => {
  const { url, certificate } = await startSecureOrigin(name);
  const merlon = await serve({ origin: url }, { env: trusted ? { SSL_CERT_FILE: certificate } : {} });
  onTestFinished(() => merlon.stop());
  expect(await merlon.raw("/", { headers: { host: "shop.example" } })).toMatchObject(expected);
});
