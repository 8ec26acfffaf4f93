import { execFile } from "node:child_process";
import { once } from "node:events";
import { get, request } from "node:http";
import { promisify } from "node:util";
import { sleep } from "../../tests/support/wait.ts";
import type { Table } from "../report.ts";
import { bytes, countBytes } from "./origin.ts";

const MB = 2 ** 20;

async function residentMb(pid: number): Promise<number> {
  const { stdout } = await promisify(execFile)("ps", ["-o", "rss=", "-p", String(pid)]);
  return Number(stdout) / 1024;
}

async function download(url: string, size: number, framing: string): Promise<number> {
  const [response] = await once(get(`${url}/download/${size}/${framing}`, { agent: false }), "response");
  return countBytes(response);
}

async function upload(url: string, size: number): Promise<number> {
  const headers = { "content-length": size, "content-type": "application/octet-stream" };
  const sending = bytes(size).pipe(request(`${url}/upload`, { method: "POST", agent: false, headers }));
  const [response] = await once(sending, "response");
  return Number(Buffer.concat(await response.toArray()));
}

/** Large bodies through a server that has just started, with its memory watched. */
export async function transfers(url: string, pid: number, quick: boolean): Promise<Table> {
  const large = (quick ? 256 : 1024) * MB;
  const cases: [string, number, (size: number) => Promise<number>][] = [
    ["Download with a length", large, (size) => download(url, size, "sized")],
    ["Upload", 100 * MB, (size) => upload(url, size)],
    ["Download, chunked", large, (size) => download(url, size, "chunked")],
  ];
  const rows = [];
  for (const [label, size, transfer] of cases) {
    const before = await residentMb(pid);
    const started = performance.now();
    let seconds = 0;
    let peak = before;
    const moving = transfer(size).finally(() => {
      seconds = (performance.now() - started) / 1000;
    });
    const watch = async () => {
      for (; seconds === 0; await sleep(50)) peak = Math.max(peak, await residentMb(pid));
    };
    const [moved] = await Promise.all([moving, watch()]);
    if (moved !== size) throw new Error(`${label}: ${moved} bytes arrived of ${size}`);
    rows.push([label, `${(size / MB).toLocaleString("en-US")} MB`, size / MB / seconds, before, peak]);
  }
  return {
    caption: `Large bodies, with the resident memory of the whole workerd process. The downloads are cacheable; the chunked one
is collected up to \`max_object_mb\` before Merlon can know that it is too large.`,
    columns: ["Transfer", "Size", "MB/s", "Memory before, MB", "Peak, MB"],
    rows,
  };
}
