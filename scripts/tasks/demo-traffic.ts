import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { messageOf } from "../../worker/util/log.ts";
import { browse, testSpeed } from "../demo/browsing.ts";
import { pick } from "../demo/chance.ts";
import { everyAttack, send, someCalls } from "../demo/requests.ts";
import { VISITORS } from "../demo/visitors.ts";
import { launchBrowser } from "../toolchain/chromium.ts";
import { exitWith, SetupError, say } from "../toolchain/shell.mjs";

const USAGE = "Usage: npm run demo:traffic -- http://127.0.0.1:8787 [--minutes 15]";
const MAX_MINUTES = 120;
const FIRST_REQUESTS = 300;
const ROUND_MS = 15_000;
const PAGES = ["/", "/products/mug", "/sale", "/products/teapot", "/products/vase"] as const;

await exitWith(async () => {
  const { site, minutes } = readArguments();
  const end = Date.now() + minutes * 60_000;
  await requireDemo(site);

  const statuses = await send(site, [...someCalls(FIRST_REQUESTS), ...everyAttack()]);
  const stopped = statuses.filter((status) => status === 403 || status === 429).length;
  say(`sent ${statuses.length} requests, of which the firewall stopped ${stopped}`);

  const browser = await launchBrowser();
  try {
    for (const visitor of VISITORS) await browse(browser, site, [pick(PAGES), "/sale"], visitor);
    say(`viewed ${VISITORS.length * 2} pages in Chromium`);
    say(
      (await testSpeed(browser, site)) ? "ran a speed test" : "ran no speed test, since it is switched off",
    );

    if (Date.now() < end)
      say(`sending more until ${new Date(end).toLocaleTimeString()}; the dashboard is ready now`);
    while (Date.now() < end) {
      const round = sleep(ROUND_MS);
      // A slow swell, so that the charts have a shape.
      await send(site, someCalls(Math.round(45 + 20 * Math.sin(Date.now() / 100_000) + 25 * Math.random())));
      await browse(browser, site, [pick(PAGES)], pick(VISITORS));
      await round;
    }
  } finally {
    await browser.close();
  }
  say("done: open the dashboard with the link that `npm start` printed");
  return 0;
});

function readArguments(): { site: URL; minutes: number } {
  try {
    const { values, positionals } = parseArgs({
      allowPositionals: true,
      options: { minutes: { type: "string" } },
    });
    const site = URL.parse(positionals[0] ?? "http://127.0.0.1:8787");
    const minutes = Number(values.minutes ?? 0);
    if (site?.protocol !== "http:" || !["127.0.0.1", "localhost"].includes(site.hostname))
      throw new Error(
        "the traffic includes attacks, so it goes only to http://127.0.0.1 or http://localhost.",
      );
    if (!(minutes >= 0 && minutes <= MAX_MINUTES))
      throw new Error(`--minutes must be from 0 to ${MAX_MINUTES}.`);
    return { site, minutes };
  } catch (error) {
    throw new SetupError(`${messageOf(error)}\n${USAGE}`);
  }
}

/** In front of someone's own app, an attack that Merlon let through would reach that app. */
async function requireDemo(site: URL): Promise<void> {
  const home = await fetch(new URL("/", site), { redirect: "manual" }).catch(() => {
    throw new SetupError(`nothing answers at ${site.origin}. Run \`npm start\` first.`);
  });
  if (!(await home.text()).includes("Kiln &amp; Clay"))
    throw new SetupError(`${site.origin} is not the demo shop. Run \`npm start\` with no --origin.`);
}
