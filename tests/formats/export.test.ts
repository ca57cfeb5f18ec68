import { statSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { csv, duckdb, parquet } from '../harness/duckdb.ts';
import { Project } from '../harness/project.ts';
import { type PostgresDatabase, postgresDatabase } from '../stand/postgres.ts';

let database: PostgresDatabase;
beforeAll(async () => {
  database = await postgresDatabase();
});

function projectOf(query: string, settings: object): Project {
  return new Project({
    source: { type: 'postgres', url: database.url, tuning: { profile: 'fast' } },
    exports: [{ name: 'rows', query, destination: { type: 'local', path: 'out' }, ...settings }],
  });
}

test.each([
  ['zstd', 'md5(i::text) || md5((-i)::text)'],
  ['zstd', "repeat('compressible ', 20) || md5(i::text)"],
  ['none', 'md5(i::text) || md5((-i)::text)'],
])('H-023 parts end within a quarter of max_file_size, under %s, of %s', async (compression, value) => {
  const project = projectOf(`SELECT i, ${value} AS body FROM generate_series(1, 40000) i`, {
    format: 'parquet',
    compression,
    max_file_size: '256KB',
    parquet: { row_group_strategy: 'auto', row_group_rows: 1_000_000 },
  });
  const { stderr } = await project.runOk();
  expect(stderr).toMatch(/row_group_rows.*ignored|ignor.*row_group_rows/);
  const fullParts = project.parts().slice(0, -1);
  expect(fullParts.length).toBeGreaterThan(1);
  for (const part of fullParts) expect(Math.abs(statSync(part).size / 262_144 - 1)).toBeLessThan(0.25);
  const counts = 'count(*)::int AS rows, count(DISTINCT i)::int AS ids';
  expect(await duckdb(`SELECT ${counts} FROM ${parquet(project.parts())}`)).toEqual([{ rows: 40_000, ids: 40_000 }]);
});

test('H-024 CSV keeps a fraction before 1970, marks only instants with Z, and quotes a name with a comma', async () => {
  const query = `SELECT timestamp '1969-12-31 23:59:59.5' AS local, timestamptz '1969-07-20 16:17:40.25-04' AS "landed, at"`;
  const project = projectOf(query, { format: 'csv' });
  await project.runOk();
  expect(project.parts().map((part) => project.read(part))).toEqual([
    'local,"landed, at"\n1969-12-31T23:59:59.500000,1969-07-20T20:17:40.250000Z\n',
  ]);
});

test('H-025 rows that would print alike hash differently, and alike in both formats', async () => {
  const query = `
    SELECT * FROM (VALUES
      (ARRAY['a, b'], 'x', 'y'), (ARRAY['a', 'b'], 'x', 'y'), (ARRAY[NULL::text], 'x', 'y'), (ARRAY[''], 'x', 'y'),
      ('{}', 'x', 'y'), (NULL, 'x', 'y'), (NULL, 'x' || chr(31), 'y'), (NULL, 'x', chr(31) || 'y')
    ) v (tags, a, b)`;
  const hashes = [];
  for (const [format, reader] of [
    ['parquet', parquet],
    ['csv', csv],
  ] as const) {
    const project = projectOf(query, { format, meta_columns: { row_hash: true } });
    await project.runOk();
    hashes.push((await duckdb(`FROM ${reader(project.parts())}`)).map((row) => row._rivet_row_hash));
  }
  expect(new Set(hashes[0]).size).toBe(8);
  expect(hashes[1]).toEqual(hashes[0]);
});

test.each([
  ['parquet', parquet],
  ['csv', csv],
])('R-03 NaN, the infinities, -0 and NULL stay five values in %s', async (format, reader) => {
  const project = projectOf(`SELECT 1 AS n, unnest('{NaN,Infinity,-Infinity,-0,NULL}'::float8[]) AS v`, { format });
  await project.runOk();
  const rows = await duckdb(`SELECT v::double::varchar AS v FROM ${reader(project.parts())}`);
  expect(rows.map(({ v }) => v)).toEqual(['nan', 'inf', '-inf', '-0.0', null]);
});
