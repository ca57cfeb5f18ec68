import { databaseAt, type PostgresDatabase, postgresDatabase } from './postgres.ts';
import { freePort } from './server.ts';
import { note } from './stand.ts';
import { skipsAreAllowed, Unavailable } from './unavailable.ts';

/**
 * A new database for tests of values: on the real server, else in embedded PGlite, which serves one transaction at a
 * time and starts slowly. Ask once per test file.
 */
export async function postgresOrPglite(): Promise<PostgresDatabase> {
  try {
    return await postgresDatabase();
  } catch (error) {
    if (!(error instanceof Unavailable && skipsAreAllowed)) throw error;
    note(
      'skips',
      JSON.stringify({ what: 'a real server for PostgreSQL values (PGlite stood in)', why: error.message }),
    );
    return pgliteDatabase();
  }
}

/** Served from this process, and gone with it. */
async function pgliteDatabase(): Promise<PostgresDatabase> {
  const { PGlite } = await import('@electric-sql/pglite');
  const { PGLiteSocketServer } = await import('@electric-sql/pglite-socket');
  const db = await PGlite.create();
  const port = await freePort();
  await new PGLiteSocketServer({ db, host: '127.0.0.1', port, maxConnections: 8 }).start();
  return databaseAt(port, 'postgres');
}
