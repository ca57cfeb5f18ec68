import { createHash } from 'node:crypto';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { StateDatabase } from '../../src/state/database.ts';
import type { Migrations } from '../../src/state/migrate.ts';
import { openState } from '../../src/state/open-state.ts';
import { command } from '../stand/command.ts';
import { throughPgbouncer } from '../stand/pgbouncer.ts';
import { type PostgresDatabase, postgresDatabase } from '../stand/postgres.ts';
import { scratchFolder } from '../stand/stand.ts';

export const V1: Migrations = [['CREATE TABLE rivet_item (name TEXT PRIMARY KEY, amount BIGINT)']];
export const V2: Migrations = [
  ...V1,
  ['ALTER TABLE rivet_item ADD COLUMN twice BIGINT', 'UPDATE rivet_item SET twice = amount * 2'],
];

/** A place for a state, with ways to look at it that do not go through the product. */
export abstract class StateSite {
  readonly directory: string;
  readonly logged: string[] = [];
  env: Record<string, string> = {};

  constructor(directory = scratchFolder('state')) {
    this.directory = directory;
  }

  /** Closed when the test ends. */
  async open(migrations = V1, access: 'read' | 'write' = 'write'): Promise<StateDatabase> {
    const state = await openState({ ...this.options(migrations, access), log: (_, line) => this.logged.push(line) });
    onTestFinished(() => state.close());
    return state;
  }

  options(migrations = V1, access: 'read' | 'write' = 'write') {
    return { directory: this.directory, env: this.env, migrations, access };
  }

  /** A closed state at version 1 that holds one row. */
  async seed(): Promise<void> {
    const state = await this.open();
    await state.write([['INSERT INTO rivet_item VALUES (?, ?)', 'a', 21]]);
    await state.close();
  }

  abstract execute(sql: string): Promise<void>;
  /** Changes whenever anything in the place does. */
  abstract contents(): Promise<unknown>;
  /** By backup, its `rivet_item` rows. */
  abstract backups(): Promise<Record<string, unknown[]>>;
  abstract restore(backup: string): Promise<void>;
}

// In a process of its own, as the driver closes a file only when its statements are collected.
const SQLITE = `const [file, sql] = process.argv.slice(1);
const database = new (require('libsql'))(file);
if (sql.startsWith('SELECT')) console.log(JSON.stringify(database.prepare(sql).all()));
else database.exec(sql);
database.close();`;

export class SqliteSite extends StateSite {
  readonly file = join(this.directory, '.rivet_state.db');

  constructor(directory?: string) {
    super(directory);
    chmodSync(this.directory, 0o777);
  }

  async execute(sql: string): Promise<void> {
    await command(process.execPath, ['-e', SQLITE, this.file, sql]);
  }

  /** The `-shm` file is shared memory, in which even a reader marks its place. */
  async contents(): Promise<unknown> {
    const digest = (name: string): string =>
      createHash('sha256')
        .update(readFileSync(join(this.directory, name)))
        .digest('hex');
    const names = readdirSync(this.directory).filter((name) => name.startsWith('.rivet_state.db'));
    return names.map((name) => [name, name.endsWith('-shm') ? '' : digest(name)]);
  }

  async backups(): Promise<Record<string, unknown[]>> {
    const read = async (name: string): Promise<unknown[]> =>
      JSON.parse(
        await command(process.execPath, ['-e', SQLITE, join(this.directory, name), 'SELECT * FROM rivet_item']),
      );
    const names = readdirSync(this.directory).filter((name) => name.endsWith('.bak'));
    return Object.fromEntries(await Promise.all(names.map(async (name) => [name, await read(name)])));
  }

  async restore(backup: string): Promise<void> {
    await command('sh', [
      '-c',
      'rm -f "$2" "$2-wal" "$2-shm" && cp "$1" "$2"',
      'sh',
      join(this.directory, backup),
      this.file,
    ]);
  }
}

export class PostgresSite extends StateSite {
  readonly database: PostgresDatabase;

  constructor(database: PostgresDatabase, url = database.url) {
    super();
    this.database = database;
    this.env = { RIVET_STATE_URL: url };
  }

  static async create(): Promise<PostgresSite> {
    return new PostgresSite(await postgresDatabase());
  }

  static async pooled(): Promise<PostgresSite> {
    const database = await postgresDatabase();
    return new PostgresSite(database, (await throughPgbouncer(database, 1)).url);
  }

  async execute(sql: string): Promise<void> {
    await this.database.query(sql);
  }

  async contents(): Promise<unknown> {
    const tables = await this.database.query(`
      SELECT table_schema, table_name, query_to_xml(format('TABLE %I.%I', table_schema, table_name), true, false, '')
      FROM information_schema.tables WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1, 2`);
    return [tables, readdirSync(this.directory)];
  }

  async backups(): Promise<Record<string, unknown[]>> {
    const sql = "SELECT nspname AS name FROM pg_namespace WHERE nspname ~ 'backup'";
    const read = async (name: string): Promise<unknown[]> =>
      (await this.database.query(`SELECT to_json(item) AS row FROM ${name}.rivet_item item`)).map(({ row }) => row);
    const schemas = await this.database.query<{ name: string }>(sql);
    return Object.fromEntries(await Promise.all(schemas.map(async ({ name }) => [name, await read(name)])));
  }

  restore(backup: string): Promise<void> {
    return this.execute(`DROP SCHEMA public CASCADE; ALTER SCHEMA ${backup} RENAME TO public`);
  }
}
