import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { seeded } from "../../bench/random.ts";
import { freePort } from "../support/project.ts";
import { serve } from "../support/serve.ts";
import { sleep } from "../support/wait.ts";
import { bodyOf, startUnrulyOrigin } from "./unruly-origin.ts";

const PAGES = 60;
const VISITORS = 16;
const PHASE_MS = 8000;
/** A wait for another's fetch, two tries of a second each, and a trickled body, with room for a busy machine. */
const DEADLINE_MS = 15_000;

test.each(["off", "regional"])(
  "under load and faults, with the upper tier %s, no wrong body is served",
  async (tiered) => {
    const random = seeded(1).uniform;
    const origin = await startUnrulyOrigin(random);
    const config = {
      origin: "site",
      origins: { site: { urls: [origin.url], timeout: 1, cooldown: 0.5 } },
      cache: { tiered, collapse_timeout: 1, memory_mb: 1 },
      waf: { body_timeout_ms: 1000 },
    };
    const args = ["--port", String(await freePort())];
    let server = await serve(config, { args });
    onTestFinished(() => Promise.all([server.stop(), origin.close()]));

    const anyPage = (kind) => `/${kind}/${Math.floor(random() * PAGES)}`;
    const purged = new Map();
    const faults = [];
    const tally = { right: 0, hits: 0, refused: 0, broken: 0, purges: 0, slowUploads: 0 };
    let running = true;

    async function visit(path, cookie) {
      const oldestAllowed = purged.get(path) ?? 0;
      let response;
      let text;
      try {
        response = await server.fetch(path, {
          headers: { cookie },
          signal: AbortSignal.timeout(DEADLINE_MS),
        });
        text = await response.text();
      } catch (error) {
        if (error.name === "TimeoutError") faults.push(`${path} hung`);
        tally.broken++;
        return sleep(20);
      }
      if ([500, 502, 504].includes(response.status)) return tally.refused++;
      const version = Number(/"version":(\d+)/.exec(text)?.[1]);
      const setCookie = response.headers.get("set-cookie") ?? cookie;
      const expected = bodyOf(path, path.startsWith("/mine/") ? cookie : undefined, version);
      const how = response.headers.get("cache-status");
      if (response.status !== 200 || text !== expected || setCookie !== cookie)
        faults.push(
          `${path} for ${cookie} got ${response.status} ${text.slice(0, 80)} (${text.length} bytes; ${how})`,
        );
      else if (version < oldestAllowed)
        faults.push(`${path} was served at version ${version} after the purge of ${oldestAllowed} (${how})`);
      tally.hits += Number(how?.includes("; hit"));
      return tally.right++;
    }

    async function publish() {
      const path = anyPage("shared");
      const version = (origin.versions.get(path) ?? 0) + 1;
      origin.versions.set(path, version);
      const answer = await server
        .api("/purge", { method: "POST", body: JSON.stringify({ files: [server.url + path] }) })
        .catch(() => undefined);
      if (answer?.ok) {
        purged.set(path, version);
        tally.purges++;
      }
      await sleep(40);
    }

    /** Sends the start of a request, and then hangs up or waits. Resolves to what came back. */
    function sendPart(text, hangUpAfter) {
      return new Promise((resolve) => {
        const socket = connect(server.port, "127.0.0.1", () => socket.write(text));
        socket.setTimeout(hangUpAfter, () => socket.destroy(resolve("silence")));
        socket
          .on("data", (chunk) => socket.destroy(resolve(chunk.toString())))
          .on("close", () => resolve("closed"));
        socket.on("error", () => resolve("closed"));
      });
    }
    const head = (method, path) => `${method} ${path} HTTP/1.1\r\nHost: 127.0.0.1:${server.port}\r\n`;
    async function disconnect() {
      await sendPart(`${head("GET", anyPage("shared"))}\r\n`, 1 + random() * 30);
      await sendPart(
        `${head("POST", "/form")}Content-Length: 500000\r\n\r\n${"a".repeat(random() * 200_000)}`,
        10,
      );
      await sleep(20);
    }
    async function trickle() {
      const answer = await sendPart(`${head("POST", "/form")}Content-Length: 100\r\n\r\nslow`, DEADLINE_MS);
      if (answer.startsWith("HTTP/1.1 408")) tally.slowUploads++;
      else if (answer !== "closed") faults.push(`a stalled upload got ${answer.slice(0, 40)}`);
      await sleep(20);
    }

    const visitors = Array.from(
      { length: VISITORS },
      (_, user) => () => visit(anyPage(random() < 0.7 ? "shared" : "mine"), `user=${user}`),
    );
    const load = [...visitors, publish, disconnect, trickle].map(async (act) => {
      while (running) await act();
    });

    const restart = (signal) => async () => {
      const { status } = await server.stop(signal);
      expect(status).toBe(signal === "SIGTERM" ? 0 : null);
      server = await serve(config, { args, folder: server.folder });
    };
    try {
      for (const upset of [
        () => origin.dieFor(2000),
        restart("SIGTERM"),
        restart("SIGKILL"),
        restart("SIGKILL"),
      ]) {
        await sleep(PHASE_MS);
        await upset();
      }
      await sleep(PHASE_MS);
    } finally {
      running = false;
      await Promise.all(load);
    }

    origin.unruly = false;
    await sleep(1000);
    const rightBefore = tally.right;
    for (let page = 0; page < PAGES; page++) await visit(`/shared/${page}`, "user=last");
    console.info({ tiered, ...tally, originFaults: origin.faults });
    expect(faults.slice(0, 10)).toEqual([]);
    expect(tally.right - rightBefore).toBe(PAGES);
    expect(Object.keys(origin.faults)).toHaveLength(6);
    for (const count of Object.values(tally)) expect(count).toBeGreaterThan(0);
    expect((await (await server.api("/analytics/requests")).json()).total.count).toBeGreaterThan(
      tally.right / 2,
    );
  },
);
