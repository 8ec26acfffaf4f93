// Sends recorded ordinary requests through the whole default firewall, managed rules included.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { loadPipeline } from "../../cli/offline.ts";
import { createRunner } from "../../worker/trace/runner.ts";
import type { Table } from "../report.ts";

function defaultFirewall() {
  const folder = mkdtempSync(join(tmpdir(), "merlon-bench-"));
  try {
    writeFileSync(join(folder, "merlon.toml"), 'origin = "https://origin.example"\n');
    return createRunner(loadPipeline(join(folder, "merlon.toml")));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export async function ordinaryTable(data: string): Promise<Table> {
  const lines = gunzipSync(readFileSync(join(data, "waf/ordinary-requests.jsonl.gz")))
    .toString()
    .trim()
    .split("\n");
  const run = defaultFirewall();
  const stopped = new Map<string, number>([["Anything", 0]]);
  for (const line of lines) {
    const { method, target, headers, body, body_base64: encoded } = JSON.parse(line);
    // A header holds bytes, which a recording has as text.
    const sent = new Headers(headers.map(([name, value]) => [name, Buffer.from(value).toString("latin1")]));
    sent.set("cf-connecting-ip", "192.0.2.7");
    const { decision } = await run({
      method,
      url: `https://site.example${target}`,
      headers: sent,
      body: encoded === undefined ? Buffer.from(body) : Buffer.from(encoded, "base64"),
    });
    if (decision.outcome === "allow") continue;
    for (const cause of ["Anything", `\`${decision.rule ?? decision.reason}\``])
      stopped.set(cause, (stopped.get(cause) ?? 0) + 1);
  }
  return {
    caption: `Of ${lines.length.toLocaleString("en-US")} [ordinary requests](training.md), most of which the model was trained on, the default firewall stops:`,
    columns: ["Stopped by", "Requests", "Share"],
    rows: [...stopped].map(([cause, count]) => [
      cause,
      `${count}`,
      `${((100 * count) / lines.length).toFixed(3)}%`,
    ]),
  };
}
