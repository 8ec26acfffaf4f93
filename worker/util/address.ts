import ipaddr from "ipaddr.js";

const OCTET = "(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
const IPV4 = new RegExp(`^((?:${OCTET}\\.){3}${OCTET})(?::\\d+)?$`);
const BRACKETED = /^\[(.*)\](?::\d+)?$/;
const MAX_ADDRESS_LENGTH = 64;

/** One spelling for each address, without port or zone. An IPv4-mapped address becomes IPv4. */
export function canonicalAddress(text: string): string | undefined {
  if (text.length > MAX_ADDRESS_LENGTH) return undefined;
  const ipv4 = IPV4.exec(text);
  if (ipv4) return ipv4[1];
  const bare = (BRACKETED.exec(text)?.[1] ?? text).replace(/%.*/, "");
  return ipaddr.IPv6.isValid(bare) ? ipaddr.process(bare).toString() : undefined;
}

/** Who a canonical address stands for: an IPv6 client holds a whole /64 and may hop within it. */
export function clientNetwork(address: string | undefined): string {
  if (!address?.includes(":")) return address ?? "";
  return `${ipaddr.IPv6.networkAddressFromCIDR(`${address}/64`)}/64`;
}

type Block = [ipaddr.IPv4 | ipaddr.IPv6, number];

function parseBlock(text: string): Block | undefined {
  const [address = "", bits, ...rest] = text.split("/");
  const valid = ipaddr.IPv4.isValidFourPartDecimal(address) || ipaddr.IPv6.isValid(address);
  if (!valid || rest.length > 0) return undefined;
  const cidr = `${address}/${bits ?? (address.includes(":") ? 128 : 32)}`;
  return ipaddr.isValidCIDR(cidr) ? ipaddr.parseCIDR(cidr) : undefined;
}

export function isAddressOrBlock(text: string): boolean {
  return parseBlock(text) !== undefined;
}

/** A test for whether a canonical address lies in any of these addresses and CIDR blocks. */
export function addressSet(entries: readonly string[]): (address: string) => boolean {
  const blocks = entries.map(parseBlock).filter((block) => block !== undefined);
  if (blocks.length === 0) return () => false;
  return (text) => {
    const address = ipaddr.parse(text);
    return blocks.some(([base, bits]) => base.kind() === address.kind() && address.match(base, bits));
  };
}
