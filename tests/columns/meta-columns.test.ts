import { xxh3 } from '@node-rs/xxhash';
import { expect, test } from 'vitest';
import { metaColumns } from '../../src/columns/meta-columns.ts';
import { batchesOf, decimal, fieldOf, fieldsOf, list, type Table, tableOf, timestamp } from './generated.ts';

const text = { kind: 'text' } as const;

function hashes(table: Table, rowHash: true | string[] = true): bigint[] {
  const meta = metaColumns(fieldsOf(table), { exportedAt: false, rowHash }, 0);
  return batchesOf(table, 2).flatMap((batch) => {
    const column = meta.extend(batch).columns.at(-1);
    return Array.from({ length: batch.rows }, (_, row) => column?.data.readBigInt64LE(row * 8) ?? 0n);
  });
}

test("the row hash matches the original's", () => {
  const table = tableOf({ x: [text, ['a', null, 'a']], y: [text, ['b', '', 'b']] });
  expect(hashes(table)).toEqual([-7527003277948829337n, -5099907639937407564n, -7527003277948829337n]);
});

test('a list of columns is hashed in its own order', () => {
  const table = tableOf({ y: [text, ['b']], other: [text, ['c']], x: [text, ['a']] });
  expect(hashes(table, ['x', 'y'])).toEqual([-7527003277948829337n]);
});

test('a typed value hashes as its display text', () => {
  const typed = tableOf({
    n: [decimal(9, 2), [150n]],
    f: [{ kind: 'float64' }, [2]],
    t: [timestamp('us', true), [0n]],
  });
  const texts = tableOf({ n: [text, ['1.50']], f: [text, ['2.0']], t: [text, ['1970-01-01T00:00:00Z']] });
  expect(hashes(typed)).toEqual(hashes(texts));
});

test('a list hashes as its length and its elements', () => {
  const input = Buffer.from('0102000000' + '010100000037' + '00', 'hex');
  expect(hashes(tableOf({ l: [list({ kind: 'int32' }), [[7n, null]]] }))).toEqual([
    BigInt.asIntN(64, xxh3.xxh128(input)),
  ]);
});

test('a long row does not disturb the hashes around it', () => {
  const values = ['a', 'x'.repeat(5_000_000), 'b', 'x'.repeat(300), 'c'];
  expect(hashes(tableOf({ t: [text, values] }))).toEqual(
    values.flatMap((value) => hashes(tableOf({ t: [text, [value]] }))),
  );
});

test.each([
  ['CONFIG_META_COLUMN_COLLISION', '_rivet_exported_at', { exportedAt: true, rowHash: false }],
  ['CONFIG_META_COLUMN_COLLISION', '_RIVET_ROW_HASH', { exportedAt: false, rowHash: true }],
  ['CONFIG_ROW_HASH_INVALID', 'id', { exportedAt: false, rowHash: ['ID'] }],
])('%s names the column %s', (code, name, meta) => {
  expect(() => metaColumns([fieldOf(text, name)], meta, 0)).toThrow(
    expect.objectContaining({ code: `RIVET_${code}`, message: expect.stringContaining(name) }),
  );
});

test('the name of a meta column that is off is free', () => {
  const { fields } = metaColumns([fieldOf(text, '_rivet_row_hash')], { exportedAt: true, rowHash: false }, 0);
  expect(fields.map(({ name }) => name)).toEqual(['_rivet_row_hash', '_rivet_exported_at']);
});
