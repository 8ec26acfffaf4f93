import { onTestFinished, vi } from "vitest";

/** Gathers the structured log lines of this test. The result lists those of one kind. */
export function captureLogs() {
  const spy = vi.spyOn(console, "log").mockImplementation(() => {});
  onTestFinished(() => spy.mockRestore());
  return (kind = "firewall") =>
    spy.mock.calls.map(([line]) => JSON.parse(line)).filter((line) => line.merlon === kind);
}
