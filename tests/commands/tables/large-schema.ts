import { expect } from 'vitest';
import { upTo } from '../../sources/conformance-reads.ts';
import { seeded } from '../../sources/postgres/fixture.ts';
import { SchemaProject } from './schema-project.ts';

const configFor = (url: string): string => `source:
  type: postgres
  url: ${url}
  environment: local
defaults:
  format: parquet
  mode: incremental
  cursor_column: id
  destination:
    type: local
    path: out/{table}
exports:
  - name: shop
    tables: ['public.t*']
    exclude_tables: ['tmp_*']
    overrides:
      t1: {mode: full}
      t2: {mode: chunked, chunk_by_key: id, keyset_incremental: true}
`;

/** A short config exports a schema of this many tables, and then follows one that comes and one that goes. */
export async function followsSchemaOf(count: number): Promise<void> {
  const create = (n: number): string => `CREATE TABLE t${n} (id int PRIMARY KEY); INSERT INTO t${n} VALUES (${n});`;
  const { url, query } = await seeded(`${upTo(count).map(create).join('')} CREATE TABLE tmp_1 AS SELECT 0 AS id`);
  const project = new SchemaProject({ type: 'postgres', url });
  project.configure(configFor(url));
  expect(project.read('rivet.yaml').split('\n').length).toBeLessThan(30);

  const first = await project.summary();
  expect(first).toMatchObject({ success_count: count, total_rows: count, vanished_tables: [] });
  expect(first.new_tables).toHaveLength(count);
  const modeOf = (name: string): unknown => first.per_export.find((entry) => entry.export_name === name)?.mode;
  expect(['t1', 't2', 't3'].map(modeOf)).toEqual(['full', 'keyset', 'incremental']);

  await query(`${create(count + 1)} DROP TABLE t3`);
  const second = await project.summary();
  expect(second.new_tables).toEqual([{ export_name: `t${count + 1}`, group: 'shop', table: `public.t${count + 1}` }]);
  expect(second.vanished_tables).toEqual([{ export_name: 't3', group: 'shop', table: 'public.t3' }]);
  expect(second.stderr).toContain(`1 new table: public.t${count + 1}\n1 vanished table: public.t3\n`);
  // Only the table that is read in full comes twice.
  expect(await project.ids()).toEqual([1, ...upTo(count + 1)]);
}
