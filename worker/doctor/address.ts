import { tokensOf } from "../http/tokens.ts";
import { isPseudoIpv4 } from "../pipeline/arrival.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { runtimeOf } from "../runtime.ts";
import { addressSet, canonicalAddress } from "../util/address.ts";
import { type Finding, fail, ok, warn } from "./wire.ts";

const CHECK = "address";
/** The client that a zone sees behind any other zone's Worker. */
const WORKER_ADDRESS = "2a06:98c0:3600::103";
const SIGNS_OF_A_PROXY = [
  "x-forwarded-for",
  "forwarded",
  "x-real-ip",
  "cf-connecting-ip",
  "x-forwarded-proto",
  "via",
];
const isLocal = addressSet([
  "127.0.0.0/8",
  "10.0.0.0/8",
  "172.16.0.0/12",
  "192.168.0.0/16",
  "100.64.0.0/10",
  "::1",
  "fc00::/7",
]);

/** The doctor sends no forwarding header, so any that arrives was written by a proxy on the way. */
export function checkAddress({ facts, env, viaTrustedProxy }: Exchange): Finding {
  const { clientIp: client, headers, host } = facts;
  if (client === undefined) {
    return fail(
      CHECK,
      "Requests carry no client address, so bans and limits by address are off, and rules on ip.src never match.",
      'Switch off the managed transform "Remove visitor IP headers". A header rule can keep addresses from the origin instead.',
    );
  }
  if (client === WORKER_ADDRESS) {
    return fail(
      CHECK,
      `Requests come through a Worker of another zone, so every visitor is ${client}.`,
      "Put Merlon on that zone's route, or call it there through a service binding.",
    );
  }
  const first = canonicalAddress(tokensOf(headers.get("x-forwarded-for"))[0] ?? "");
  const namesAnother = first !== undefined && first !== client && !isPseudoIpv4(first);
  const isDirect = !runtimeOf(env).setsConnectingIp && !viaTrustedProxy;
  const mend = `If that proxy is yours, add "${client}", or its range, to trusted_proxies in merlon.toml.`;
  if (namesAnother || (isDirect && SIGNS_OF_A_PROXY.some((name) => headers.has(name))))
    return fail(
      CHECK,
      `A proxy at ${client} is taken for the client, so all its visitors share one address.`,
      mend,
    );
  if (viaTrustedProxy && first === undefined && !headers.has("cf-connecting-ip")) {
    return warn(
      CHECK,
      `${client} is one of trusted_proxies, and named no client.`,
      "Have that proxy append the client's address to X-Forwarded-For. If you ran this on the proxy's machine, use the public URL.",
    );
  }
  const address = canonicalAddress(host);
  const isLocalSite = address ? isLocal(address) : /(^|\.)localhost$/.test(host);
  if (isDirect && isLocal(client) && !isLocalSite) {
    return warn(
      CHECK,
      `The client is ${client}, a private address, which may be a proxy's or a container network's.`,
      `${mend} It must send X-Forwarded-For.`,
    );
  }
  return ok(CHECK, `Merlon sees you as ${client}.`);
}
