// The listening sockets, which outlive each workerd that inherits them: while none is running, connections queue.
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { UserError } from "../command.ts";

export interface Wanted {
  name: string;
  host: string;
  port: number;
  /** The option that chose the port. Absent for a socket of Merlon's own. */
  option?: string;
}

export interface Listener {
  name: string;
  port: number;
  /** One for each address of the host. */
  fds: number[];
}

export interface Sockets {
  listeners: Listener[];
  /** Resets each new connection from now on. A stopping workerd keeps its sockets open, so they would hang. */
  refuse(): void;
  close(): Promise<unknown>;
}

/**
 * Node cannot listen without accepting. So a thread listens, and then blocks before its event loop has had a
 * turn. It goes on only to refuse.
 */
const HOLDER = `
const { parentPort, workerData: { wanted, refusing } } = require("node:worker_threads");
const { createServer } = require("node:net");
const { once } = require("node:events");
(async () => {
  const [listeners, own] = [[], []];
  for (const { name, addresses, port, option } of wanted) {
    const listener = { name, port, fds: [] };
    for (const host of addresses) {
      const server = createServer((socket) => socket.resetAndDestroy());
      try {
        await once(server.listen({ host, port: listener.port, backlog: 4096 }), "listening");
      } catch ({ code, message }) {
        // localhost may name ::1 on a machine without IPv6.
        const isAbsent = code === "EADDRNOTAVAIL" || code === "EAFNOSUPPORT";
        if (isAbsent && (listener.fds.length > 0 || host !== addresses.at(-1))) continue;
        return parentPort.postMessage({ failed: { name, code, message } });
      }
      listener.port = server.address().port;
      listener.fds.push(server._handle.fd);
      if (!option) own.push(server);
    }
    listeners.push(listener);
  }
  parentPort.postMessage({ listeners });
  Atomics.wait(refusing, 0, 0);
  for (const server of own) server.close();
})();`;

export const inUrl = (host: string) => (host.includes(":") ? `[${host}]` : host);

export async function openSockets(sockets: Wanted[]): Promise<Sockets> {
  const wanted = await Promise.all(
    sockets.map(async (socket) => {
      const found = await lookup(socket.host, { all: true }).catch((error) => {
        throw cannotListen(socket, error);
      });
      return { ...socket, addresses: [...new Set(found.map(({ address }) => address))] };
    }),
  );
  const refusing = new Int32Array(new SharedArrayBuffer(4));
  const thread = new Worker(HOLDER, { eval: true, workerData: { wanted, refusing } });
  const [{ listeners, failed }] = await once(thread, "message");
  if (failed) {
    await thread.terminate();
    throw cannotListen(sockets.find(({ name }) => name === failed.name) as Wanted, failed);
  }
  return {
    listeners,
    refuse() {
      Atomics.store(refusing, 0, 1);
      Atomics.notify(refusing, 0);
    },
    close: () => thread.terminate(),
  };
}

function cannotListen({ host, port, option }: Wanted, { code = "", message }: NodeJS.ErrnoException) {
  const causes: Record<string, string> = {
    EADDRINUSE: `the port is in use. Choose another with ${option}.`,
    EACCES: "this user may not open that port.",
    EADDRNOTAVAIL: "this machine has no such address.",
    ENOTFOUND: "there is no such host.",
  };
  return new UserError(`cannot listen on ${inUrl(host)}:${port}: ${causes[code] ?? message}`);
}
