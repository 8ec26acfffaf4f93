// Web Bot Auth: an HTTP message signature (RFC 9421) with the tag "web-bot-auth", made with Ed25519.
import {
  type InnerList,
  type Item,
  isInnerList,
  parseDictionary,
  parseItem,
  serializeInnerList,
  serializeItem,
} from "structured-headers";
import type { RequestFacts } from "../pipeline/facts.ts";
import { sha256, utf8 } from "../util/bytes.ts";

/** What a request says of its signer. Nothing of it is true until `isGenuine` says so. */
export interface Claim {
  /** The origin that publishes the key. */
  agent: string;
  keyId: string;
  /** The text that was signed. */
  base: string;
  signature: ArrayBuffer;
}

const MAX_HEADER_LENGTH = 4096;
const CLOCK_SKEW_SECONDS = 60;
/** Nonces are not kept, so this bounds how long a captured signature can be sent again. */
const MAX_AGE_SECONDS = 86_400;

const target = ({ rawPath, rawQuery }: RequestFacts) => rawPath + (rawQuery && `?${rawQuery}`);
const DERIVED = new Map<unknown, (facts: RequestFacts) => string>([
  ["@authority", ({ authority }) => authority],
  ["@method", ({ method }) => method],
  ["@scheme", ({ scheme }) => scheme],
  ["@path", ({ rawPath }) => rawPath],
  ["@query", ({ rawQuery }) => `?${rawQuery}`],
  ["@request-target", target],
  ["@target-uri", (facts) => `${facts.scheme}://${facts.authority}${target(facts)}`],
]);

/** Undefined unless the request has such a signature, well formed, current and made for this site. */
export function claimOf(facts: RequestFacts): Claim | undefined {
  try {
    const inputs = [...parseDictionary(fieldOf(facts, "signature-input"))];
    const [label = "", input] =
      inputs.find(([, [, parameters]]) => parameters.get("tag") === "web-bot-auth") ?? [];
    if (!input || !isInnerList(input) || !isCurrent(input, facts.now / 1000)) return undefined;
    const [components, parameters] = input;
    const [signature] = parseDictionary(fieldOf(facts, "signature")).get(label) ?? [];
    const keyId = parameters.get("keyid");
    const agent = components.find(([name]) => name === "signature-agent");
    const isForThisSite = components.some(([name]) => name === "@authority" || name === "@target-uri");
    if (!agent || !isForThisSite || typeof keyId !== "string" || !(signature instanceof ArrayBuffer))
      return undefined;
    if ((parameters.get("alg") ?? "ed25519") !== "ed25519") return undefined;

    const lines = components.map((component) => `${serializeItem(component)}: ${valueIn(facts, component)}`);
    const base = [...lines, `"@signature-params": ${serializeInnerList(input)}`].join("\n");
    return { agent: new URL(String(agentIn(valueIn(facts, agent), label))).origin, keyId, base, signature };
  } catch {
    // The headers are a stranger's, and a faulty signature is the same as none.
    return undefined;
  }
}

/** Earlier drafts send one string, and later ones a dictionary with a member for each signature. */
const agentIn = (value: string, label: string) =>
  (value.startsWith('"') ? parseItem(value) : parseDictionary(value).get(label))?.[0];

function isCurrent([, parameters]: InnerList, now: number): boolean {
  const [created, expires] = [parameters.get("created"), parameters.get("expires")];
  if (typeof created !== "number" || typeof expires !== "number") return false;
  return created - CLOCK_SKEW_SECONDS <= now && now < Math.min(expires, created + MAX_AGE_SECONDS);
}

function fieldOf({ headers }: RequestFacts, name: string): string {
  const value = headers.get(name);
  if (value === null || value.length > MAX_HEADER_LENGTH) throw new Error(`${name} is missing or too long`);
  return value;
}

function valueIn(facts: RequestFacts, [name, parameters]: Item): string {
  const key = parameters.get("key");
  if (parameters.size > (key === undefined ? 0 : 1)) throw new Error("only the parameter `key` is supported");
  const value = DERIVED.get(name)?.(facts) ?? fieldOf(facts, String(name));
  if (key === undefined) return value;
  const member = parseDictionary(value).get(String(key));
  if (!member) throw new Error("the signed member is missing");
  return isInnerList(member) ? serializeInnerList(member) : serializeItem(member);
}

/** Takes each key's `x`, as in a JWK, and gives the keys by their thumbprints (RFC 7638). */
export async function importKeys(points: readonly string[]): Promise<Map<string, CryptoKey>> {
  const imports = points.map(async (x) => {
    const jwk = { crv: "Ed25519", kty: "OKP", x };
    const id = btoa(String.fromCharCode(...(await sha256(JSON.stringify(jwk)))));
    const key = await crypto.subtle.importKey("jwk", jwk, "Ed25519", false, ["verify"]);
    return [id.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", ""), key] as const;
  });
  const results = await Promise.allSettled(imports);
  return new Map(results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : [])));
}

const SIGNATURE_BYTES = 64;

export async function isGenuine(
  { keyId, base, signature }: Claim,
  keys: ReadonlyMap<string, CryptoKey>,
): Promise<boolean> {
  const key = signature.byteLength === SIGNATURE_BYTES ? keys.get(keyId) : undefined;
  return key !== undefined && crypto.subtle.verify("Ed25519", key, signature, utf8(base));
}
