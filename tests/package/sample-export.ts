import { expect } from 'vitest';
import { duckdb, parquet } from '../harness/duckdb.ts';
import { Project } from '../harness/project.ts';
import { command } from '../stand/command.ts';
import { postgresDatabase } from '../stand/postgres.ts';

/** Has `program` export a table on two workers, so that the native addons and the worker entry must all load. */
export async function expectExportBy(program: string, ...leadingArgs: string[]): Promise<void> {
  const database = await postgresDatabase();
  await database.query(`
    CREATE TABLE items (id int PRIMARY KEY, label text);
    INSERT INTO items SELECT i, 'item ' || i FROM generate_series(1, 1000) i`);
  const chunks = { mode: 'chunked', chunk_column: 'id', chunk_size: 250, parallel: 2 };
  const project = new Project({
    source: { type: 'postgres', url: database.url },
    exports: [
      { name: 'items', table: 'items', ...chunks, format: 'parquet', destination: { type: 'local', path: 'out' } },
    ],
  });
  await command(program, [...leadingArgs, 'run', '-c', 'rivet.yaml'], { cwd: project.folder });
  expect(await duckdb(`FROM ${parquet(project.parts())} ORDER BY id`)).toEqual(
    await database.query('SELECT * FROM items ORDER BY id'),
  );
}
