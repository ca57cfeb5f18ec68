import { expectDelivered, upTo } from '../../harness/delivered.ts';
import { type Outcome, Project, type RunOptions } from '../../harness/project.ts';
import { type PostgresDatabase, postgresDatabase } from '../../stand/postgres.ts';

/** Slow enough over 5,000 rows that every worker is connected before the end. */
export const slowly = { batch_size: 100, throttle_ms: 150 };

/** A project that exports the table `items` of the source, and retries at once. */
export function exporting(source: object, settings: object = {}): Project {
  return new Project({
    source: { tuning: { profile: 'fast', max_retries: 2, retry_backoff_ms: 10 }, ...source },
    exports: [
      { name: 'items', table: 'items', format: 'parquet', destination: { type: 'local', path: 'out' }, ...settings },
    ],
  });
}

/** Each row takes about 100 bytes on the wire. */
export async function postgresItems(rows: number): Promise<PostgresDatabase> {
  const database = await postgresDatabase();
  await database.query(`
    CREATE TABLE items (id int PRIMARY KEY, body text);
    INSERT INTO items SELECT n, repeat(md5(n::text), 3) FROM generate_series(1, ${rows}) n; ANALYZE items`);
  return database;
}

export async function expectExport(project: Project, rows: number, options?: RunOptions): Promise<Outcome> {
  const outcome = await project.runOk([], options);
  await expectDelivered(project.path('out'), upTo(rows));
  return outcome;
}
