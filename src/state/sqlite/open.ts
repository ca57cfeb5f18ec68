import { accessSync, chmodSync, constants, renameSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { systemCode } from '../../errors/rivet-error.ts';
import type { StateDatabase } from '../database.ts';
import { type BackendOptions, type MigrationSession, migrate, migrationLocked, readVersion } from '../migrate.ts';
import { Connection } from './connection.ts';
import { classed, isBusy, whenFree } from './errors.ts';
import { FileLeases } from './lease.ts';
import { FileReader } from './reader.ts';

export function openSqlite(path: string, options: BackendOptions): Promise<StateDatabase> {
  return classed(path, async () => {
    const reader = new FileReader(path);
    requireAccess(path, constants.R_OK);
    const version = await readVersion(reader, options.migrations).finally(() => reader.close());
    requireWritable(path);
    const connection = new Connection(path, 'mode=rwc');
    try {
      await whenFree(() =>
        connection.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = 1'),
      );
      if (version < options.migrations.length) await migrate((work) => underMigrationLock(connection, work), options);
      return writable(connection);
    } catch (thrown) {
      connection.close();
      throw thrown;
    }
  });
}

/** Throws unless the state could be written. */
export function probeSqlite(path: string): Promise<void> {
  return classed(path, () => requireWritable(path));
}

function requireWritable(path: string): void {
  for (const file of [dirname(path), path, `${path}-wal`, `${path}-shm`]) requireAccess(file, constants.W_OK);
}

/** SQLite falls back to reading a file that it may not write, and would fail only once rows had been exported. */
function requireAccess(file: string, mode: number): void {
  try {
    accessSync(file, mode);
  } catch (thrown) {
    if (systemCode(thrown) !== 'ENOENT') throw thrown;
  }
}

function writable(connection: Connection): StateDatabase {
  const leases = new FileLeases(connection.name);
  const patiently = <T>(attempt: () => T): Promise<T> => classed(connection.name, () => whenFree(attempt));
  return {
    query: (statement) => patiently(() => connection.run(statement)),
    write: (statements) => patiently(() => connection.write(statements)),
    tryLease: (exportName, source) => leases.tryLease(exportName, source),
    vacuum: () => patiently(() => vacuum(connection)),
    async close() {
      leases.close();
      // Leaves the main file whole, for whoever copies it alone. Every commit is already durable without this.
      await Promise.allSettled([classed(connection.name, () => connection.exec(checkpoint))]);
      connection.close();
    },
  };
}

const checkpoint = 'PRAGMA wal_checkpoint(TRUNCATE)';

function vacuum(connection: Connection): { before: number; after: number } {
  const sizeOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.size ?? 0;
  const size = (): number => sizeOf(connection.name) + sizeOf(`${connection.name}-wal`);
  const before = size();
  connection.exec('VACUUM');
  // Only the checkpoint shrinks the file, and it reports a live run's brief lock as a row, not as an error.
  connection.exec(`PRAGMA busy_timeout = 5000; ${checkpoint}; PRAGMA busy_timeout = 0`);
  return { before, after: size() };
}

async function underMigrationLock<T>(
  connection: Connection,
  work: (session: MigrationSession) => Promise<T>,
): Promise<T> {
  await whenFree(() => connection.exec('BEGIN IMMEDIATE')).catch((thrown: unknown) => {
    throw isBusy(thrown) ? migrationLocked(connection.name, thrown) : thrown;
  });
  try {
    const result = await work({
      name: connection.name,
      ownTables: [],
      tables: () => connection.tables(),
      query: (statement) => connection.query(statement),
      backUp: async (version) => backUp(connection.name, version),
    });
    connection.exec('COMMIT');
    return result;
  } finally {
    connection.rollBack();
  }
}

/** Through a second connection, as the one that holds the lock is inside a transaction. */
function backUp(path: string, version: number): string {
  const backup = `${path}.v${version}.${new Date().toISOString().replace(/[-:]|\.\d+/g, '')}.bak`;
  const unfinished = `${path}.bak.tmp`;
  rmSync(unfinished, { force: true });
  const source = new Connection(path, 'mode=ro');
  try {
    source.exec(`VACUUM INTO '${unfinished.replaceAll("'", "''")}'`);
    chmodSync(unfinished, statSync(path).mode);
    renameSync(unfinished, backup);
    return backup;
  } finally {
    source.close();
    rmSync(unfinished, { force: true });
  }
}
