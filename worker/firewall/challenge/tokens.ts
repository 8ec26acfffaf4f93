import type { Exchange } from "../../pipeline/exchange.ts";
import type { Env } from "../../runtime.ts";
import { clientNetwork } from "../../util/address.ts";
import { randomBytes, sameSecret, toHex, utf8 } from "../../util/bytes.ts";
import { withDeadline } from "../../util/deadline.ts";
import { degraded } from "../../util/log.ts";
import type { KeyStore } from "./key-store.ts";

const KEY_DEADLINE_MS = 3000;
const RETRY_KEY_AFTER_MS = 10_000;
const TOKEN = /^1\.(\d{1,12})\.[0-9a-f]{32}$/;

type Purpose = "puzzle" | "clearance";

/** Signed, expiring tokens that hold only for the address, browser and host that they were issued to. */
export class Tokens {
  #key: CryptoKey | undefined;
  #standIn: { secret: string; retryAt: number } | undefined;

  issue(exchange: Exchange, purpose: Purpose, seconds: number): Promise<string> {
    return this.#token(exchange, purpose, Math.ceil(exchange.facts.now / 1000) + seconds);
  }

  async isValid(exchange: Exchange, purpose: Purpose, token: string): Promise<boolean> {
    const expires = Number(TOKEN.exec(token)?.[1]);
    return (
      expires * 1000 > exchange.facts.now && sameSecret(await this.#token(exchange, purpose, expires), token)
    );
  }

  async #token({ facts, env }: Exchange, purpose: Purpose, expires: number): Promise<string> {
    const claims = [
      purpose,
      expires,
      facts.host,
      clientNetwork(facts.clientIp),
      facts.headers.get("user-agent"),
    ];
    const signature = await crypto.subtle.sign(
      "HMAC",
      await this.#signingKey(env, facts.now),
      utf8(JSON.stringify(claims)),
    );
    return `1.${expires}.${toHex(new Uint8Array(signature, 0, 16))}`;
  }

  /** While the store fails, the isolate signs with a key of its own: visitors may be asked twice, but nobody passes unasked. */
  async #signingKey(env: Env, now: number): Promise<CryptoKey> {
    if (this.#key) return this.#key;
    const store = env.KEYS as DurableObjectNamespace<KeyStore> | undefined;
    if (store && (this.#standIn?.retryAt ?? 0) <= now) {
      try {
        this.#key = await importKey(
          await withDeadline(store.getByName("keys").secret("challenge"), KEY_DEADLINE_MS, "the key store"),
        );
        return this.#key;
      } catch (error) {
        degraded("challenge-key", error);
      }
    }
    this.#standIn ??= { secret: toHex(randomBytes(32)), retryAt: 0 };
    if (this.#standIn.retryAt <= now) this.#standIn.retryAt = now + RETRY_KEY_AFTER_MS;
    return importKey(this.#standIn.secret);
  }
}

function importKey(secret: string): Promise<CryptoKey> {
  return crypto.subtle.importKey("raw", utf8(secret), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
}
