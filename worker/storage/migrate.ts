/**
 * Brings a Durable Object's tables up to date. `steps[n]` is the SQL that turns version n into n + 1.
 * A released step never changes; a new format appends one. `table` keeps the version.
 */
export function migrate(
  storage: DurableObjectStorage,
  steps: readonly string[],
  table = "schema_version",
): void {
  const { sql } = storage;
  storage.transactionSync(() => {
    // Durable Objects refuse `PRAGMA user_version`.
    sql.exec(`CREATE TABLE IF NOT EXISTS ${table} (version INTEGER NOT NULL)`);
    const [row] = sql.exec<{ version: number }>(`SELECT version FROM ${table}`).toArray();
    const version = row?.version ?? 0;
    if (version === steps.length) return;
    if (version > steps.length) {
      throw new Error(
        `the stored data has version ${version}, but this release reads up to ${steps.length}; upgrade Merlon`,
      );
    }
    for (const step of steps.slice(version)) sql.exec(step);
    sql.exec(row ? `UPDATE ${table} SET version = ?` : `INSERT INTO ${table} VALUES (?)`, steps.length);
  });
}
