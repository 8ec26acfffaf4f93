import { expect, test } from "vitest";
import { rule } from "../../support/rules.ts";
import { serve } from "../../support/serve.ts";

test("header bytes beyond ASCII neither shift other fields nor hide a match", async () => {
  const server = await serve({
    origin: "none",
    rules: [
      rule("block", 'http.user_agent eq "é東🙂" and http.referer eq "text"'),
      rule(
        "block",
        'http.user_agent wildcard "a*evil" and any(http.request.headers["x-after"][*] eq "bytes")',
      ),
    ],
  });
  // Node sends each unit of a header's text as one byte.
  const status = async (agent, headers) =>
    (await server.raw("/", { headers: { "user-agent": agent.toString("latin1"), ...headers } })).status;
  try {
    expect(await status(Buffer.from("é東🙂"), { referer: "text" })).toBe(403);
    expect(await status(Buffer.from("a\xff\xc3evil", "latin1"), { "x-after": "bytes" })).toBe(403);
    expect(await status(Buffer.from("é東"), { referer: "text" })).not.toBe(403);
  } finally {
    await server.stop();
  }
});
