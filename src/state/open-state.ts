import { resolve } from 'node:path';
import { RivetError } from '../errors/rivet-error.ts';
import type { Log } from '../log/log.ts';
import type { StateDatabase } from './database.ts';
import { type Inspectable, type Migrations, readVersion } from './migrate.ts';
import { loadDriver } from './postgres/driver.ts';
import { migrations as schema } from './schema.ts';

export interface StateOptions {
  /** Where a SQLite state lives. */
  directory: string;
  /** `read` creates and changes nothing. */
  access: 'read' | 'write';
  log: Log;
  env?: NodeJS.ProcessEnv;
  migrations?: Migrations;
}

const fileName = '.rivet_state.db';

/** Opens the backend that `RIVET_STATE_URL` selects. Only that backend's driver is loaded. */
export async function openState(options: StateOptions): Promise<StateDatabase> {
  const { directory, access, log, env = process.env, migrations = schema } = options;
  const url = env.RIVET_STATE_URL;
  if (!url) {
    const path = resolve(directory, fileName);
    const { FileReader, openSqlite } = await import('./sqlite/index.ts');
    return access === 'read' ? readOnly(new FileReader(path), migrations) : openSqlite(path, { migrations, log });
  }
  if (/^postgres(?:ql)?:\/\//i.test(url)) {
    await loadDriver();
    const { openPostgres, readPostgres } = await import('./postgres/open.ts');
    return access === 'read'
      ? readOnly(readPostgres(url, log), migrations)
      : openPostgres(url, env.RIVET_STATE_LEASE_TTL_S, { migrations, log });
  }
  // The rest of the value may hold a password.
  const scheme = /^[a-z][a-z\d+.-]*:\/\//i.exec(url)?.[0];
  throw new RivetError(
    'STATE_URL_SCHEME_UNSUPPORTED',
    `RIVET_STATE_URL ${scheme ? `starts with ${scheme}` : 'is not a URL'}. ` +
      'Use postgres:// or postgresql:// for a shared state, or unset it for a SQLite file beside the config.',
  );
}

/** Throws what opening the state for writing would, but creates and migrates nothing. Gives its name. */
export async function probeState(options: Pick<StateOptions, 'directory' | 'log'>): Promise<string> {
  await (await openState({ ...options, access: 'read' })).close();
  const url = process.env.RIVET_STATE_URL;
  if (url) return (await import('./postgres/open.ts')).probePostgres(url, options.log);
  const path = resolve(options.directory, fileName);
  await (await import('./sqlite/index.ts')).probeSqlite(path);
  return path;
}

async function readOnly(
  stored: Inspectable & Pick<StateDatabase, 'close'>,
  migrations: Migrations,
): Promise<StateDatabase> {
  const refuse = (): Promise<never> =>
    Promise.reject(new RivetError('STATE_NOT_WRITABLE', `The state ${stored.name} was opened for reading only.`));
  try {
    const version = await readVersion(stored, migrations);
    let view: Pick<StateDatabase, 'query' | 'close'> = stored;
    if (version < migrations.length) {
      const { previewMigrated } = await import('./sqlite/index.ts');
      view = await previewMigrated(stored, version, migrations);
      await stored.close();
    }
    return {
      query: (statement) => view.query(statement),
      close: () => view.close(),
      write: refuse,
      tryLease: refuse,
      vacuum: refuse,
    };
  } catch (thrown) {
    await stored.close();
    throw thrown;
  }
}
