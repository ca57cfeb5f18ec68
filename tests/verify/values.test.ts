import { xxh3 } from '@node-rs/xxhash';
import { expect, test } from 'vitest';
import { columnChecksums } from '../../src/columns/checksums.ts';
import { LocalStore } from '../../src/stores/local/store.ts';
import { ParquetPart } from '../../src/verify/parquet/parquet-part.ts';
import { PartReader } from '../../src/verify/part-reader.ts';
import { batchesOf, everyType, fieldsOf, randomTable } from '../columns/generated.ts';
import { tableBytes } from '../formats/written.ts';
import type { Project } from '../harness/project.ts';
import { pyarrow } from '../harness/pyarrow.ts';
import { Random } from '../harness/random.ts';
import { scratchFolder } from '../stand/stand.ts';
import { asOriginal, inTwoParts, projectOf, validated } from './exported.ts';

const codecs = ['zstd', 'snappy', 'gzip', 'lz4', 'none'] as const;

const typed = `
  SELECT id, id % 2 = 0 AS flag, (-id)::int2 AS small, 9223372036854775807 - id AS "big.one", 'NaN'::float4 AS nan,
    id / 7.0::float8 AS "__proto__", (-id / 3.0)::numeric(5,2) AS d5, (id / 7.0)::numeric(18,15) AS d18,
    (-id / 7.0)::numeric(24,20) AS d24, (-id * 1e40 - 0.1)::numeric(60,9) AS d60, date '0001-01-01' + id AS day,
    time '23:59:59.999999' AS clock, timestamptz '1969-12-31 23:59:59.999999Z' + id * interval '1 us' AS at,
    md5(id::text)::uuid AS uuid, '{"n": 12345678901234567890}'::json AS json, '\\xff00'::bytea AS bytes,
    nullif(chr(65279) || id % 3, chr(65279) || 0) AS text, interval '1 mon' AS span,
    CASE id % 3 WHEN 0 THEN ARRAY[id::int8 << 55, NULL] WHEN 1 THEN '{}' END AS ids, ARRAY['a', NULL, ''] AS tags
  FROM generate_series(1, 100) id`;

/** Writes each part again with pyarrow, after `change` has had its way with the table `t`. */
function rewrite(parts: string[], change = ''): Promise<unknown> {
  return pyarrow(
    `for path in args:\n  t = pq.read_table(path)\n  ${change}\n  pq.write_table(t, path, row_group_size=30)\nresult = 0`,
    ...parts,
  );
}

async function exported(keys: object): Promise<Project> {
  const project = await projectOf(keys);
  await project.runOk(['--validate']);
  return project;
}

test.each(codecs)('random values of every type keep their checksums through a %s file', async (codec) => {
  const table = randomTable(new Random(codec), everyType, 300);
  const store = new LocalStore(scratchFolder('part'));
  const bytes = await tableBytes({ kind: 'parquet', codec, rowGroupRows: 128 }, table, 50);
  await store.put('part', bytes);
  const reader = new PartReader(store, { path: 'part', size: bytes.length }, new AbortController().signal);
  const part = await ParquetPart.open(reader);
  const [written, read] = [columnChecksums(fieldsOf(table), 'int64'), columnChecksums(part.fields, 'int64')];
  for (const batch of batchesOf(table)) written.add(batch);
  for await (const batch of part.batches()) read.add(batch);
  expect([part.rows, read.sums()]).toEqual([300, written.sums()]);
});

test("checksums agree under every codec, beside meta columns, and in another writer's encoding", async () => {
  const others = codecs.map((compression) => ({
    name: compression,
    compression,
    query: typed,
    meta_columns: { exported_at: true, row_hash: true },
    destination: { type: 'local', path: compression },
  }));
  const project = await projectOf({ query: typed, mode: 'incremental', cursor_column: 'id' }, ...others);
  await project.runOk(['--validate']);
  expect(project.manifest().column_checksums).toHaveLength(20);
  expect(project.manifest().column_checksums).not.toContainEqual(expect.objectContaining({ checksum: '0' }));
  await rewrite(project.parts());
  asOriginal(project);
  expect((await validated(project)).verdict).toEqual([0]);
});

test('checksums agree over row groups of many pages, with NULLs and lists', async () => {
  const query = `SELECT nullif(id % 70001, 5) AS n, CASE WHEN id % 7 > 0 THEN 'v' || id END AS v, ARRAY[id] AS ids
    FROM generate_series(1, 150000) id`;
  const project = await projectOf({ query, parquet: { row_group_strategy: 'fixed_rows', row_group_rows: 140_000 } });
  expect((await project.runOk(['--validate'])).stderr).toMatch(/150,000 rows.*validated/);
});

test('H-145: leading NULL keys pass', async () => {
  const query = 'SELECT * FROM (VALUES (NULL, 1), (NULL, 2), (1, 3)) v (id, n)';
  const project = await exported({ query, mode: 'incremental', cursor_column: 'id' });
  expect(project.manifest()).toMatchObject({ checksum_key_column: 'id', row_count: 3 });
  expect((await validated(project)).verdict).toEqual([0]);
});

test.each([
  ['two rows', 2, 1],
  ['two parts', 1, 2],
])('H-146: a repeated value that is altered in %s does not cancel out', async (_, rows, parts) => {
  const project = await exported({ ...inTwoParts, query: "SELECT id, 'a' AS v FROM generate_series(1, 100) id" });
  await rewrite(project.parts().slice(0, parts), `t = t.set_column(1, 'v', [['b'] * ${rows} + ['a'] * ${50 - rows}])`);
  asOriginal(project);
  const { code, verification } = await validated(project);
  expect([code, verification?.failures]).toMatchObject([3, [{ kind: 'value_checksum_mismatch', column: 'v' }]]);
});

test('with no checksum_render, the hashes are folded by XOR', async () => {
  const project = await exported({ ...inTwoParts, query: 'SELECT id FROM generate_series(1, 100) id' });
  asOriginal(project, (manifest) => delete manifest.checksum_render);
  expect((await validated(project)).verdict).toEqual([3, 'VALUE_CHECKSUM']);
  const hashes = Array.from({ length: 100 }, (_, at) => xxh3.xxh64(Buffer.of(at + 1, 0, 0, 0)));
  const column_checksums = [{ name: 'id', checksum: `${hashes.reduce((a, b) => a ^ b)}` }];
  asOriginal(project, (manifest) => Object.assign(manifest, { column_checksums }));
  expect((await validated(project)).verdict).toEqual([0]);
});
