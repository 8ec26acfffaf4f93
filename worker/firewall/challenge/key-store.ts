import { DurableObject } from "cloudflare:workers";
import type { Env } from "../../runtime.ts";
import { migrate } from "../../storage/migrate.ts";
import { randomBytes, toHex } from "../../util/bytes.ts";

const MIGRATIONS = ["CREATE TABLE keys (name TEXT PRIMARY KEY, secret TEXT NOT NULL) WITHOUT ROWID"];
const MAX_VALUES = 1000;

/** Makes each secret on first use and keeps it, so that every isolate signs alike with no set-up. */
export class KeyStore extends DurableObject<Env> {
  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, MIGRATIONS);
  }

  secret(name: string): string {
    const { sql } = this.ctx.storage;
    sql.exec("INSERT OR IGNORE INTO keys VALUES (?, ?)", name, toHex(randomBytes(32)));
    return sql.exec<{ secret: string }>("SELECT secret FROM keys WHERE name = ?", name).one().secret;
  }

  /** `read` and `write` are the storage of a Managed Component, which has an object to itself. */
  read(key: string): string | undefined {
    return this.ctx.storage.kv.get<string>(key);
  }

  /** Undefined removes the key. False if there is no room for another. */
  write(key: string, value: string | undefined): boolean {
    const { kv } = this.ctx.storage;
    if (value !== undefined && kv.get(key) === undefined && this.#size() >= MAX_VALUES) return false;
    if (value === undefined) kv.delete(key);
    else kv.put(key, value);
    return true;
  }

  #size(): number {
    return Iterator.from(this.ctx.storage.kv.list()).reduce((size) => size + 1, 0);
  }
}
