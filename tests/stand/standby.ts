import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { databaseAt, type PostgresDatabase, postgres, serve } from './postgres.ts';
import { defineServer } from './server.ts';

/** A hot standby of the shared server. It cancels a query that conflicts with replay at once. */
const standby = defineServer('standby', async (site) => {
  const { bin, port } = await postgres();
  const data = join(site.folder, 'data');
  const primary = ['-h', '127.0.0.1', '-p', String(port), '-U', 'postgres'];
  await site.run(join(bin, 'pg_basebackup'), [...primary, '-D', data, '-R', '-c', 'fast', '--no-sync']);
  appendFileSync(join(data, 'postgresql.conf'), 'max_standby_streaming_delay = 0\n');
  return serve(site, bin, data);
});

/** The same database on the standby, once it has replayed all that the primary has committed so far. */
export async function onStandby(database: PostgresDatabase): Promise<PostgresDatabase> {
  const { port } = await standby();
  const [written] = await database.query<{ lsn: string }>('SELECT pg_current_wal_lsn() AS lsn');
  const replica = databaseAt(port, 'postgres');
  while ((await replica.query('SELECT WHERE pg_last_wal_replay_lsn() >= $1', [written?.lsn])).length === 0)
    await sleep(50);
  return databaseAt(port, database.name);
}
