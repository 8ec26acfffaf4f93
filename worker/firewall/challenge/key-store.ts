import { DurableObject } from "cloudflare:workers";
import type { Env } from "../../runtime.ts";
import { migrate } from "../../storage/migrate.ts";
import { randomBytes, toHex } from "../../util/bytes.ts";

const MIGRATIONS = ["CREATE TABLE keys (name TEXT PRIMARY KEY, secret TEXT NOT NULL) WITHOUT ROWID"];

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
}
