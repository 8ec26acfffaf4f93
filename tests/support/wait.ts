/** Polls until `attempt` gives something truthy, and returns that. */
export async function until(attempt, { timeout = 20_000, every = 25 } = {}) {
  const deadline = Date.now() + timeout;
  for (;;) {
    const result = await attempt();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`still waiting after ${timeout} ms for: ${attempt}`);
    await sleep(every);
  }
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
