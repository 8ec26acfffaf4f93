// Writes a MaxMind DB file: 24-bit records, and only the types that these tests need.
import ipaddr from "ipaddr.js";

function encode(value) {
  const head = (type, size) => {
    const [small, ...extra] = size < 29 ? [size] : [29, size - 29];
    return Buffer.from(type < 8 ? [(type << 5) | small, ...extra] : [small, type - 7, ...extra]);
  };
  if (typeof value === "string")
    return Buffer.concat([head(2, Buffer.byteLength(value)), Buffer.from(value)]);
  if (Array.isArray(value)) return Buffer.concat([head(11, value.length), ...value.map(encode)]);
  if (typeof value === "object")
    return Buffer.concat([head(7, Object.keys(value).length), ...Object.entries(value).flat().map(encode)]);
  const bytes = Buffer.alloc(Number.isInteger(value) ? 4 : 8);
  if (bytes.length === 4) bytes.writeUInt32BE(value);
  else bytes.writeDoubleBE(value);
  return Buffer.concat([head(bytes.length === 4 ? 6 : 3, bytes.length), bytes]);
}

/** `networks` maps CIDR blocks that do not overlap to their records. */
export function mmdb(networks, version = 6) {
  const nodes = [[null, null]];
  let data = Buffer.alloc(0);
  for (const [block, record] of Object.entries(networks)) {
    const [address, length] = ipaddr.parseCIDR(block);
    const own = address.toByteArray().map((byte) => byte.toString(2).padStart(8, "0"));
    const bits = (version === 6 && own.length === 4 ? "0".repeat(96) : "") + own.join("").slice(0, length);
    let node = nodes[0];
    for (const bit of bits.slice(0, -1)) {
      node[bit] ??= { node: nodes.push([null, null]) - 1 };
      node = nodes[node[bit].node];
    }
    node[bits.at(-1)] = { offset: data.length };
    data = Buffer.concat([data, encode(record)]);
  }
  const tree = Buffer.alloc(nodes.length * 6);
  for (const [index, child] of nodes.flat().entries())
    tree.writeUIntBE(child ? (child.node ?? nodes.length + 16 + child.offset) : nodes.length, index * 3, 3);
  const metadata = {
    node_count: nodes.length,
    record_size: 24,
    ip_version: version,
    database_type: "Test",
    binary_format_major_version: 2,
    binary_format_minor_version: 0,
    build_epoch: 1,
  };
  const marker = Buffer.from("\xab\xcd\xefMaxMind.com", "latin1");
  return Buffer.concat([tree, Buffer.alloc(16), data, marker, encode(metadata)]);
}
