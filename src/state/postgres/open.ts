import pg from 'pg';
import { systemCode } from '../../errors/rivet-error.ts';
import type { Log } from '../../log/log.ts';
import type { StateDatabase } from '../database.ts';
import {
  type BackendOptions,
  type Inspectable,
  type MigrationSession,
  migrate,
  migrationLocked,
  originalTable,
  readVersion,
  versionTable,
} from '../migrate.ts';
import { Connection, type Query } from './connection.ts';
import { notWritable } from './errors.ts';
import { LeaseKeeper, leaseTable } from './lease.ts';
import { readLeaseTtl, readServer, type Server } from './settings.ts';

const answerTimeoutMs = 120_000;
/** `rivet` in ASCII. */
const migrationLock = 0x7269766574;
const lockNotAvailable = '55P03';

/** The state owns the `rivet_*` tables of one schema: wherever the search path finds it, else where it would be made. */
const ownTables = `FROM pg_class WHERE relkind = 'r' AND (relname ~ '^rivet_' OR relname = '${originalTable}')
  AND relnamespace = coalesce(
    (SELECT relnamespace FROM pg_class WHERE oid = to_regclass('${versionTable}')),
    (SELECT oid FROM pg_namespace WHERE nspname = current_schema()))`;

export function readPostgres(url: string, log: Log): Inspectable & Pick<StateDatabase, 'close'> {
  const server = readServer(url, log);
  const connection = new Connection(server, answerTimeoutMs);
  return { ...inspectable(server, (statement) => connection.query(statement)), close: () => connection.close() };
}

/** Throws unless the state could be written, and gives its name. */
export async function probePostgres(url: string, log: Log): Promise<string> {
  const server = readServer(url, log);
  const connection = new Connection(server, answerTimeoutMs);
  await requireWritable(server, (statement) => connection.query(statement)).finally(() => connection.close());
  return server.name;
}

export async function openPostgres(
  url: string,
  leaseTtl: string | undefined,
  options: BackendOptions,
): Promise<StateDatabase> {
  const server = readServer(url, options.log);
  const leases = new LeaseKeeper(server, readLeaseTtl(leaseTtl), options.log);
  const connection = new Connection(server, answerTimeoutMs);
  const query: Query = (statement) => connection.query(statement);
  try {
    if ((await readVersion(inspectable(server, query), options.migrations)) < options.migrations.length) {
      await migrate((work) => connection.transaction(async (query) => work(await lock(server, query))), options);
    }
    await requireWritable(server, query);
  } catch (thrown) {
    await connection.close();
    throw thrown;
  }
  return {
    query,
    write: (statements) =>
      connection.transaction(async (query) => {
        for (const statement of statements) await query(statement);
      }),
    tryLease: (exportName, source) => leases.tryLease(exportName, source),
    vacuum: async () => undefined,
    async close() {
      await Promise.all([leases.close(), connection.close()]);
    },
  };
}

function inspectable({ name }: Server, query: Query): Inspectable {
  return { name, query, tables: () => tablesOf(query) };
}

async function tablesOf(query: Query): Promise<string[]> {
  return (await query<{ relname: string }>([`SELECT relname ${ownTables}`])).map((table) => table.relname);
}

/** Finds out now what the last write of a run would otherwise find out after the export. */
async function requireWritable(server: Server, query: Query): Promise<void> {
  const [denied] = await query<{ reason: string }>([
    `SELECT 'the session is read-only' AS reason WHERE current_setting('transaction_read_only') = 'on' UNION ALL
    SELECT format('role %s may not create tables', current_user) WHERE to_regclass('${versionTable}') IS NULL
      AND has_schema_privilege(current_schema(), 'CREATE') IS NOT TRUE UNION ALL
    SELECT format('role %s may not write to %s', current_user, relname) ${ownTables} AND relname <> '${versionTable}'
      AND NOT (SELECT bool_and(has_table_privilege(pg_class.oid, p)) FROM unnest('{INSERT,UPDATE,DELETE}'::text[]) p)`,
  ]);
  if (denied) throw notWritable(server.name, denied.reason);
}

async function lock(server: Server, query: Query): Promise<MigrationSession> {
  await query(['SELECT pg_advisory_xact_lock(?)', migrationLock]).catch((thrown: unknown) => {
    throw systemCode(thrown) === lockNotAvailable ? migrationLocked(server.name, thrown) : thrown;
  });
  return { ...inspectable(server, query), ownTables: [leaseTable], backUp: (version) => backUp(query, version) };
}

/** An earlier backup of the same version stays; the new one takes the next free name. */
async function backUp(query: Query, version: number): Promise<string> {
  const stem = `rivet_state_backup_v${version}`;
  const schemas = await query<{ nspname: string }>(['SELECT nspname FROM pg_namespace WHERE nspname ~ ?', stem]);
  let schema = stem;
  for (let copy = 2; schemas.some(({ nspname }) => nspname === schema); copy++) schema = `${stem}_${copy}`;
  const tables = (await tablesOf(query)).map(pg.escapeIdentifier);
  await query([`CREATE SCHEMA ${schema}`]);
  await query([`LOCK TABLE ${tables.join(', ')} IN EXCLUSIVE MODE`]);
  for (const table of tables) {
    await query([`CREATE TABLE ${schema}.${table} (LIKE ${table} INCLUDING ALL)`]);
    await query([`INSERT INTO ${schema}.${table} TABLE ${table}`]);
  }
  return `the schema ${schema}`;
}
