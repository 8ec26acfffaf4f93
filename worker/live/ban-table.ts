// Bans by address or range. A look-up costs one probe for each prefix length in use.
import ipaddr from "ipaddr.js";
import { parseAddress, quote, readItem } from "../lists/items.ts";
import type { Ban } from "./wire.ts";

interface Block {
  bits: 32 | 128;
  length: number;
  value: bigint;
}

/** Takes canonical text. */
function blockOf(text: string): Block | undefined {
  const slash = text.indexOf("/");
  const address = parseAddress(slash < 0 ? text : text.slice(0, slash));
  if (!address) return undefined;
  const { bits, value } = address;
  return { bits, value, length: slash < 0 ? bits : Number(text.slice(slash + 1)) };
}

/** One spelling for each address, CIDR block and `low..high`, or why it is none of them. */
export function canonicalRange(written: string): { range: string } | { fault: string } {
  const reading = readItem("ip", written.trim());
  if ("fault" in reading) return reading;
  const [text = "", length] = String(reading.items[0]).split("/");
  const zeros = text.includes(":") || !length ? "" : ".0".repeat(4 - text.split(".").length);
  const ends = (text + zeros).split("..").map((end) => ipaddr.parse(end));
  const [first] = ends;
  // Clients with such an address are seen as IPv4.
  if (first instanceof ipaddr.IPv6 && first.isIPv4MappedAddress())
    return { fault: `${quote(written)} stands for IPv4; write it as that` };
  const isWhole = length === undefined || Number(length) === (text.includes(":") ? 128 : 32);
  return { range: isWhole ? ends.join("..") : `${first}/${length}` };
}

const prefixOf = ({ bits, value }: Block, length: number) => value >> BigInt(bits - length);

export class BanTable {
  /** For each family, the bans of each prefix length, by their prefix. */
  readonly #families = { 32: new Map<number, Map<bigint, Ban>>(), 128: new Map<number, Map<bigint, Ban>>() };

  get isEmpty(): boolean {
    return this.#families[32].size + this.#families[128].size === 0;
  }

  set(address: string, ban: Ban | undefined): void {
    const block = blockOf(address);
    if (!block) return;
    const family = this.#families[block.bits];
    const bans = family.get(block.length) ?? new Map<bigint, Ban>();
    if (ban) bans.set(prefixOf(block, block.length), ban);
    else bans.delete(prefixOf(block, block.length));
    if (bans.size > 0) family.set(block.length, bans);
    else family.delete(block.length);
  }

  /** The bans in force on the whole of an address or a block. The one that ends last comes first. */
  covering(address: string, now: number): Ban[] {
    const block = blockOf(address);
    if (!block) return [];
    const found: Ban[] = [];
    for (const [length, bans] of this.#families[block.bits]) {
      const ban = length <= block.length ? bans.get(prefixOf(block, length)) : undefined;
      if (ban && ban.until > now) found.push(ban);
    }
    return found.sort((a, b) => b.until - a.until);
  }
}
