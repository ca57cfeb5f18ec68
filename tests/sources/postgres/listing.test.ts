import { expect, test } from 'vitest';
import type { ListedTable } from '../../../src/sources/source.ts';
import { seeded, sessionOf, sourceAt } from './fixture.ts';

async function listing(database: { url: string }, schema?: string): Promise<Record<string, ListedTable>> {
  const tables = await (await sourceAt(database, { lockTimeoutS: 1 })).listTables(schema);
  return Object.fromEntries(tables.map((table) => [table.name, table]));
}

test('a listing names every ancestor, and counts descendants in', async () => {
  const database = await seeded(`
    CREATE SCHEMA other;
    CREATE TABLE events (id int) PARTITION BY RANGE (id);
    CREATE TABLE other.early PARTITION OF events FOR VALUES FROM (0) TO (99) PARTITION BY RANGE (id);
    CREATE TABLE "First" PARTITION OF other.early DEFAULT;
    CREATE TABLE cities (id int); CREATE TABLE capitals (state text) INHERITS (cities);
    CREATE VIEW seen AS SELECT 1; CREATE SEQUENCE counter;
    INSERT INTO events SELECT generate_series(1, 40); ANALYZE`);
  const tables = await listing(database);
  expect(Object.keys(tables).sort()).toEqual(['First', 'capitals', 'cities', 'events', 'seen']);
  expect(tables).toMatchObject({
    events: { kind: 'table', rows: 40, bytes: tables.First?.bytes, readable: true },
    First: { reference: 'public."First"', child: { kind: 'partition', of: [{ name: 'early' }, { name: 'events' }] } },
    capitals: { child: { kind: 'inheritance', of: [{ schema: 'public', name: 'cities' }], addsColumns: true } },
    cities: { ownRowsQuery: 'SELECT * FROM ONLY public.cities' },
    seen: { kind: 'view' },
  });
  expect(Object.keys(await listing(database, 'other'))).toEqual(['early']);
});

test('H-123 only a column that leads a valid, complete btree counts as indexed', async () => {
  const database = await seeded(`
    CREATE TABLE t (leads int, follows int, partial int, hashed int, computed int, invalid int);
    CREATE INDEX ON t (leads, follows); CREATE INDEX ON t (partial) WHERE partial > 0;
    CREATE INDEX ON t USING hash (hashed); CREATE INDEX ON t ((computed + 1));
    INSERT INTO t (invalid) VALUES (1), (1)`);
  await expect(database.query('CREATE UNIQUE INDEX CONCURRENTLY ON t (invalid)')).rejects.toThrow('could not create');
  expect((await listing(database)).t?.indexed).toEqual(['leads']);
});

test('a listing does not wait for a locked table', async () => {
  const database = await seeded('CREATE TABLE t (id int PRIMARY KEY)');
  await (await sessionOf(database)).query('BEGIN; LOCK t');
  expect(Object.keys(await listing(database))).toEqual(['t']);
});
