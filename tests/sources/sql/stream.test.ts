import { expect, test } from 'vitest';
import { dialect } from '../../../src/sources/postgres/dialect.ts';
import { embeddable, leadingTable } from '../../../src/sources/sql/query-table.ts';
import { streamOf } from '../../../src/sources/sql/stream.ts';
import { query, table } from '../conformance-reads.ts';

const { lexis } = dialect;
const resolved = { schema: 'public', name: 't' };

test.each<[sql: string, name: string | undefined, sole?: boolean]>([
  ['-- from legacy\nSELECT a FROM t', 't', true],
  ['SELECT a /* from x /* nested */ from y */ FROM /* z */ t -- from legacy', 't', true],
  ["SELECT 'from x', E'\\' from y', $q$ from $$ z $q$, \"from\" FROM t;", 't', true],
  ['SELECT extract(day FROM d), a IS DISTINCT FROM b, t.from, 1 AS from FROM t', 't', true],
  ['SELECT (SELECT 1 FROM u) FROM café', 'café', true],
  ['SELECT a FROM s . t ORDER BY a, b', 's/t', true],
  ['SELECT a FROM ONLY "s.1"."T""x" x', 's.1/T"x', true],
  ['WITH é AS (SELECT 1 FROM u) SELECT a FROM t WHERE a IN (SELECT * FROM é, u)', 't', true],
  ['SELECT a FROM t, u', 't', false],
  ['SELECT a FROM t RIGHT JOIN u USING (a)', 't', false],
  ['SELECT a FROM t UNION SELECT NULL', 't', false],
  ['SELECT NULL UNION SELECT a FROM t', 't', false],
  ['SELECT a FROM t GROUP BY ROLLUP (a)', 't', false],
  ['WITH t AS (SELECT 1 a) SELECT a FROM t', undefined],
  ['SELECT a FROM (SELECT a FROM t) x', undefined],
  ['SELECT * FROM generate_series(1, 2)', undefined],
  ['SELECT 1', undefined],
])('H-020 H-021 H-028 the table of %j is %s', (sql, name, sole) => {
  const found = leadingTable(query(sql), lexis);
  expect([found?.name.map((part) => part.name).join('/'), found?.sole]).toEqual([name, sole]);
});

test.each([
  ['SELECT 1; ;\n-- end', 'SELECT 1\n'],
  ["SELECT ';' -- end;", "SELECT ';' -- end;\n"],
])('%j can stand in parentheses', (sql, embedded) => {
  expect(embeddable(sql, lexis)).toBe(embedded);
});

test.each([
  ['SELECT a, b FROM Public."t";', 'public.t'],
  [
    'select a\nfrom t -- why\n  WHERE Kind=\'Mixed Case\' and "Q">1',
    'public.t where kind = \'Mixed Case\' and "Q" > 1',
  ],
  ['WITH w AS (SELECT 1) SELECT a FROM t JOIN w ON true', 'with w as ( select 1 ) public.t join w on true'],
])('H-045 H-046 the stored form of %j is %j', (sql, stream) => {
  expect(streamOf(query(sql), resolved, lexis)).toBe(stream);
});

test('H-045 H-046 a stream follows the resolved table, and not the value of a parameter', () => {
  const template = 'SELECT * FROM t WHERE a = ${A}';
  const withValue = (value: string): string =>
    streamOf({ kind: 'query', template, sql: template.replace('${A}', value) }, resolved, lexis);
  expect(withValue('1')).toBe(withValue('2'));
  expect(streamOf(table('t'), resolved, lexis)).toBe('public.t');
  expect(streamOf(table('t'), { schema: 'Other', name: 't' }, lexis)).toBe('"Other".t');
});
