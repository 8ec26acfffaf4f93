// Solves the challenge page's proof of work. WebCrypto is absent on plain HTTP and slow for small inputs, hence the library.
import { sha256 } from "@noble/hashes/sha2.js";

const ENDPOINT = "/_merlon/challenge";
/** Between slices the page can paint and speak. */
const SLICE_MS = 50;

async function solve(puzzle: string, difficulty: number): Promise<string> {
  const encoder = new TextEncoder();
  let sliceEnds = performance.now() + SLICE_MS;
  for (let nonce = 0; ; nonce++) {
    const solution = `${puzzle}:${nonce}`;
    const digest = sha256(encoder.encode(solution));
    if (Math.clz32(new DataView(digest.buffer).getUint32(0)) >= difficulty) return solution;
    if (nonce % 256 === 0 && performance.now() > sliceEnds) {
      await nextTask();
      sliceEnds = performance.now() + SLICE_MS;
    }
  }
}

/** A timer would be slowed to one a second in a background tab. */
function nextTask(): Promise<unknown> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = resolve;
    port2.postMessage(null);
  });
}

/** Resolves to what went wrong, if anything. */
async function pass({ puzzle = "", difficulty }: DOMStringMap): Promise<string | undefined> {
  const solution = await solve(puzzle, Number(difficulty));
  const traded = await fetch(ENDPOINT, { method: "POST", headers: { "merlon-solution": solution } });
  if (!traded.ok) return "The check took too long, or your network changed. Reload the page to try again.";
  // Reloading without the cookie would bring this page back for ever.
  if (!(await fetch(ENDPOINT)).ok)
    return "This check needs cookies. Allow them for this site, then reload the page.";
  return undefined;
}

function report(message: string): void {
  document.getElementById("status")?.replaceChildren(message);
  document.querySelector("progress")?.remove();
}

document.getElementById("stuck")?.remove();
pass(document.currentScript?.dataset ?? {}).then(
  (fault) => (fault === undefined ? location.reload() : report(fault)),
  () => report("The site could not be reached. Check your connection, then reload the page."),
);
