// A TCP proxy on loopback that behaves like a link of known bandwidth, delay and jitter,
// so that a speed test can be checked against the right answer.
//
// It models neither loss nor packet headers: a full queue holds the sender back. The kernel completes
// handshakes and buffers writes at once, so a new connection pays its extra round trip at its first byte.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { Direction } from "./direction.ts";

const HOST = "127.0.0.1";
const SOCKET_OPTIONS = { allowHalfOpen: true, noDelay: true };

/** The depth of each direction's queue. A bulk transfer fills it, and so adds this to the round trip. */
export const QUEUE_MS = 100;

export interface LinkShape {
  /** TCP payload, shared by all connections. */
  downMbit: number;
  upMbit: number;
  roundTripMs: number;
  /** The expected difference between consecutive round trips. At most 7/15 of the round trip. */
  jitterMs: number;
  slowStart?: boolean;
}

export interface Link {
  url: string;
  /** What it has carried in both directions. */
  bytes(): number;
  /** From now on nothing crosses it, and neither end is told. */
  cut(): void;
  close(): void;
}

export async function openLink(target: string, shape: LinkShape): Promise<Link> {
  // Each direction adds a delay that is uniform in ±spread. Two round trips then differ by a sum of
  // four such terms, whose mean absolute value is 14/15 of the spread.
  const spreadMs = (shape.jitterMs * 15) / 14;
  const each = {
    delayMs: shape.roundTripMs / 2,
    spreadMs,
    queueMs: QUEUE_MS,
    slowStart: shape.slowStart ?? false,
  };
  const down = new Direction({ mbit: shape.downMbit, ...each });
  const up = new Direction({ mbit: shape.upMbit, ...each });
  const sockets = new Set<Socket>();

  const proxy = createServer(SOCKET_OPTIONS, (client) => {
    const server = connect({ host: HOST, port: Number(new URL(target).port), ...SOCKET_OPTIONS });
    const opensAt = performance.now() + shape.roundTripMs;
    client.on("error", () => server.destroy());
    server.on("error", () => client.destroy());
    for (const socket of [client, server]) sockets.add(socket.on("close", () => sockets.delete(socket)));
    up.carry(client, server, opensAt);
    down.carry(server, client, opensAt);
  });
  await once(proxy.listen(0, HOST), "listening");

  return {
    url: `http://${HOST}:${(proxy.address() as AddressInfo).port}`,
    bytes: () => down.bytes + up.bytes,
    cut() {
      down.cut();
      up.cut();
    },
    close() {
      proxy.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
