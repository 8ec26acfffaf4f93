// What one item of a list may be, for each kind, and how the engine wants it spelt.

import ipaddr from "ipaddr.js";
import { lazyPattern } from "../util/memo.ts";

export type ValueKind = "ip" | "asn" | "hostname" | "string" | "similar";
export type Item = string | number;

/** One written item may stand for two: `||a.example^` is the name and its subdomains. */
export type Reading = { items: Item[]; caveat?: string } | { fault: string };

export const MAX_LIST_ITEMS = 500_000;
export const MAX_ITEM_LENGTH = 2048;
/** Of an entry of a `similar` list, which is a whole message. */
export const MAX_MESSAGE_LENGTH = 16_384;
const HASH_DIGITS = 288;

const IPV4 = /^(0|[1-9]\d{0,2})\.(0|[1-9]\d{0,2})\.(0|[1-9]\d{0,2})\.(0|[1-9]\d{0,2})$/;
/** DShield and others pad every part to three digits. A lone leading zero might mean octal, and is refused. */
const PADDED_IPV4 = /^\d{3}\.\d{3}\.\d{3}\.\d{3}$/;
const RANGE_MARK = /\s*(?:\.\.|[-\u2013])\s*/;
const AS_NUMBER = /^(?:AS ?)?(\d+)(?:\.0)?$/i;
const HOSTNAME = /^(?:\*\.)?(?:[\w-]{1,63}\.)*(?!\d+$)[\w-]{1,63}$/;
const DOTTED_NAME = lazyPattern(String.raw`^(?:\*?\.)?(?:[\p{L}\d_-]+\.)+\p{L}[\p{L}\d_-]+\.?$`, "u");
const URL_FORM = /^https?:\/\/|^[^/\s]+\.[a-z]{2,}\//i;
/** These options leave a filter about the whole host. */
const ADBLOCK_HOST = /^\|\|([^/^$|*]+)\^?\|?(?:\$(?:(?:important|all|doc|document|third-party|3p),?)+)?$/;

export const quote = (text: string) => JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}...` : text);

/** Checks one item. A fault is a sentence that quotes it. */
export function readItem(kind: ValueKind, written: Item): Reading {
  const text = String(written);
  const most = kind === "similar" ? MAX_MESSAGE_LENGTH : MAX_ITEM_LENGTH;
  if (text.length > most) return { fault: `${quote(text)} is longer than ${most} characters` };
  if (kind === "similar") return readMessage(text.trim());
  if (kind === "string") return { items: [text] };
  if (kind === "ip") return readAddresses(text);
  if (kind === "hostname") return readHostname(text);
  const number = Number(AS_NUMBER.exec(text)?.[1]);
  if (number < 2 ** 32) return { items: [number] };
  return { fault: `${quote(text)} is not an AS number, such as 64496 or AS64496` };
}

/** A hash that has lost some digits must not pass for a text. */
function readMessage(text: string): Reading {
  return /^[\da-f]{128,}$/i.test(text) && text.length !== HASH_DIGITS
    ? { fault: `${quote(text)} has ${text.length} hex digits, and a hash has ${HASH_DIGITS}` }
    : { items: [text] };
}

/** Whether a cell can be nothing but an item of this kind. A bare word is a valid host name, but proves nothing. */
export function isPlainly(kind: ValueKind, cell = ""): boolean {
  if (kind === "hostname") return DOTTED_NAME().test(cell);
  if (kind === "asn") return AS_NUMBER.test(cell);
  return kind === "ip" && /^[\da-f]*[.:]/i.test(cell) && "items" in readAddresses(cell);
}

export const isUrl = (cell = "") => URL_FORM.test(cell);

export interface Address {
  text: string;
  bits: 32 | 128;
  value: bigint;
}

/** Strictly: no octal, no hex, no zone and no port. */
export function parseAddress(written: string): Address | undefined {
  const text = PADDED_IPV4.test(written) ? written.split(".").map(Number).join(".") : written;
  const octets = IPV4.exec(text)?.slice(1).map(Number);
  if (octets?.every((octet) => octet < 256))
    return { text, bits: 32, value: BigInt(octets.reduce((sum, octet) => sum * 256 + octet)) };
  const tail = text.slice(text.lastIndexOf(":") + 1);
  if (!text.includes(":") || text.includes("%") || !ipaddr.IPv6.isValid(text)) return undefined;
  if (tail.includes(".") && !IPV4.test(tail)) return undefined;
  const value = ipaddr.IPv6.parse(text).parts.reduce((sum, part) => (sum << 16n) + BigInt(part), 0n);
  return { text, bits: 128, value };
}

function readAddresses(text: string): Reading {
  const fault = (cause: string) => ({ fault: `${quote(text)} ${cause}` });
  const notOne = () => fault("is not an IP address, a CIDR block or a range");
  const ends = text.split(RANGE_MARK);
  if (ends.length > 1) {
    const [low, high] = ends.map(parseAddress);
    if (!low || !high || ends.length > 2) return notOne();
    if (low.bits !== high.bits) return fault("mixes IPv4 and IPv6");
    return low.value > high.value ? fault("runs backwards") : { items: [`${low.text}..${high.text}`] };
  }
  const [base = "", mask, ...rest] = text.split("/");
  if (mask === undefined) {
    // A client's IPv4-mapped address reaches the rules as IPv4.
    const address = parseAddress(base.replace(/^::ffff:(?=\d+\.)/i, ""));
    return address ? { items: [address.text] } : notOne();
  }
  // A block may leave out trailing zeros, as in 198.51.100/24.
  const zeros = base.includes(":") ? "" : ".0".repeat(Math.max(0, 4 - base.split(".").length));
  const address = parseAddress(base + zeros);
  if (!address || rest.length > 0) return notOne();
  const length = prefixLength(mask);
  if (length === undefined || length > address.bits)
    return fault(`needs a prefix length from 0 to ${address.bits}`);
  if (address.value % (1n << BigInt(address.bits - length)) === 0n)
    return { items: [`${zeros ? base : address.text}/${length}`] };
  const family = address.bits === 32 ? ipaddr.IPv4 : ipaddr.IPv6;
  const network = family.networkAddressFromCIDR(`${address.text}/${length}`);
  return fault(`has host bits set; write ${network}/${length}`);
}

/** From `24` or `255.255.255.0`. */
export function prefixLength(mask: string): number | undefined {
  if (/^\d{1,3}$/.test(mask)) return Number(mask);
  if (!mask.startsWith("255.") || !IPV4.test(mask) || !ipaddr.IPv4.isValid(mask)) return undefined;
  return ipaddr.IPv4.parse(mask).prefixLengthFromSubnetMask() ?? undefined;
}

/** As `http.host` has it: in lower case and Punycode, with no final dot. */
function readHostname(text: string): Reading {
  const withSubdomains = ADBLOCK_HOST.exec(text)?.[1] ?? /^\.(.+)/.exec(text)?.[1];
  const url = isUrl(text) ? URL.parse(text.includes("://") ? text : `https://${text}`) : null;
  let name = (withSubdomains ?? url?.hostname ?? text).toLowerCase().replace(/\.$/, "");
  if (/[^ -~]/.test(name) && !/[\s/?#@:]/.test(name))
    name = URL.parse(`https://${name}`)?.hostname.replace("%2A", "*") ?? name;
  if (parseAddress(name.replace(/^\[(.*:.*)\]$/, "$1"))) return { items: [name] };
  if (name.length > 253 || !HOSTNAME.test(name)) {
    const advice = /^[^:]+:\d+$/.test(name) ? ". Leave out the port, as http.host does" : "";
    return { fault: `${quote(text)} is not a host name, such as a.example or *.a.example${advice}` };
  }
  if (withSubdomains) return { items: [name, `*.${name}`] };
  return url && url.pathname + url.search !== "/"
    ? { items: [name], caveat: "a URL stands for its whole host here, whatever its path" }
    : { items: [name] };
}
