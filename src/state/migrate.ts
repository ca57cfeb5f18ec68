import { messageOf, RivetError } from '../errors/rivet-error.ts';
import type { Log } from '../log/log.ts';
import type { StateDatabase, Statement } from './database.ts';

export type Migrations = readonly (readonly string[])[];

export interface BackendOptions {
  migrations: Migrations;
  log: Log;
}

/** Enough of a database to tell what it holds. */
export interface Inspectable extends Pick<StateDatabase, 'query'> {
  /** How messages name it. */
  readonly name: string;
  /** The tables that stand where the state's belong. */
  tables(): Promise<string[]>;
}

/** A transaction that holds the migration lock. */
export interface MigrationSession extends Inspectable {
  /** What the backend needs for itself in a new state. */
  readonly ownTables: readonly string[];
  /** Copies the state as it stands, and says where to. */
  backUp(version: number): Promise<string>;
}

export const versionTable = 'rivet_state_version';
/** Every state of the original Rivet has this table. */
export const originalTable = 'export_metrics';

/** 0 for an empty database. Refuses one that this program must not touch. */
export async function readVersion(database: Inspectable, migrations: Migrations): Promise<number> {
  const tables = await database.tables();
  if (tables.length === 0) return 0;
  const [row] = tables.includes(versionTable)
    ? await database.query<{ version: number }>([`SELECT version FROM ${versionTable}`])
    : [];
  if (!row || !Number.isInteger(row.version) || row.version < 1) throw foreign(database.name, tables);
  if (row.version > migrations.length) {
    throw new RivetError(
      'STATE_SCHEMA_NEWER',
      `The state ${database.name} is at version ${row.version}, and this program knows versions up to ` +
        `${migrations.length}. It was left untouched. Upgrade rivet-ts, or restore the backup taken before the migration.`,
    );
  }
  return row.version;
}

function foreign(name: string, tables: readonly string[]): RivetError {
  const finding = tables.includes(originalTable)
    ? "is the original Rivet's state, which rivet-ts cannot use"
    : `is not a rivet-ts state: it holds ${tables.toSorted().slice(0, 5).join(', ')} and no state version`;
  return new RivetError(
    'STATE_FOREIGN',
    `The database ${name} ${finding}. It was left untouched. Move it away or point RIVET_STATE_URL at another, ` +
      'then rebuild progress from the destination.',
  );
}

/**
 * Brings the state to the latest version. `locked` runs its work as one transaction under the migration lock, so a
 * state is never half migrated, and whoever loses a race finds the work done.
 */
export async function migrate(
  locked: <T>(work: (session: MigrationSession) => Promise<T>) => Promise<T>,
  { migrations, log }: BackendOptions,
): Promise<void> {
  const notice = await locked(async (session) => {
    const from = await readVersion(session, migrations);
    const to = migrations.length;
    if (from === to) return undefined;
    const backup = from > 0 ? await backUp(session, from) : undefined;
    const setUp = from > 0 ? [] : [`CREATE TABLE ${versionTable} (version BIGINT NOT NULL)`, ...session.ownTables];
    const statements: Statement[] = [
      ...[...setUp, ...migrations.slice(from).flat()].map((sql): Statement => [sql]),
      [`DELETE FROM ${versionTable}`],
      [`INSERT INTO ${versionTable} VALUES (?)`, to],
    ];
    for (const statement of statements) await session.query(statement);
    return backup && `Migrated the state ${session.name} from version ${from} to ${to}. The old state is in ${backup}.`;
  });
  if (notice) log('warn', notice);
}

async function backUp(session: MigrationSession, version: number): Promise<string> {
  try {
    return await session.backUp(version);
  } catch (cause) {
    throw new RivetError(
      'STATE_BACKUP_FAILED',
      `The state ${session.name} needs a migration, but its backup failed: ${messageOf(cause)}. ` +
        'The state was left untouched. Make room for the copy, or grant the right to create it.',
      { cause },
    );
  }
}

export function migrationLocked(name: string, cause: unknown): RivetError {
  const message = `The state ${name} needs a migration, but another process keeps it locked. Retry when that has ended.`;
  return new RivetError('STATE_MIGRATION_LOCKED', message, { cause, transient: 'lock' });
}
