import type pg from 'pg';
import { onTestFinished } from 'vitest';
import type { SourceSettings, Tuning } from '../../../src/config/settings.ts';
import type { Source } from '../../../src/sources/source.ts';
import { Project } from '../../harness/project.ts';
import { type PostgresDatabase, postgresDatabase } from '../../stand/postgres.ts';
import { open } from '../conformance-reads.ts';

export const PATIENTLY = { timeout: 60_000 };

/** A new database in which `sql` has run. */
export async function seeded(sql: string, options?: string): Promise<PostgresDatabase> {
  const database = await postgresDatabase(options);
  await database.query(sql);
  return database;
}

export function settingsFor(url: string, tls?: SourceSettings['tls']): SourceSettings {
  return { engine: 'postgres', connection: { kind: 'url', url }, params: {}, tls };
}

export function sourceAt({ url }: { url: string }, tuning?: Partial<Tuning>): Promise<Source> {
  return open(settingsFor(url), tuning);
}

/** Ended when the test ends. */
export async function sessionOf(database: PostgresDatabase): Promise<pg.Client> {
  const session = await database.connect();
  onTestFinished(() => session.end());
  return session;
}

/** The process ids of the database's `rivet` sessions that meet a condition on pg_stat_activity. */
export async function rivetSessions(database: PostgresDatabase, condition = 'true'): Promise<number[]> {
  const sql = `SELECT pid FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'rivet' AND ${condition}`;
  return (await database.query<{ pid: number }>(sql)).map(({ pid }) => pid);
}

/** A project whose exports each write Parquet into a folder of their own name, unless they say otherwise. */
export function exporting({ url }: { url: string }, exports: Record<string, object>, source: object = {}): Project {
  return new Project({
    source: { type: 'postgres', url, tuning: { profile: 'fast', max_retries: 0 }, ...source },
    exports: Object.entries(exports).map(([name, settings]) => ({
      name,
      format: 'parquet',
      destination: { type: 'local', path: name },
      ...settings,
    })),
  });
}
