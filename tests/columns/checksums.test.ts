import { xxh3 } from '@node-rs/xxhash';
import { expect, test } from 'vitest';
import { columnChecksums } from '../../src/columns/checksums.ts';
import type { ColumnType } from '../../src/columns/types.ts';
import { batchesOf, decimal, fieldsOf, list, type Table, tableOf, timestamp, type Value } from './generated.ts';

function sums(table: Table, key?: string): string[] {
  const checksums = columnChecksums(fieldsOf(table), key);
  for (const batch of batchesOf(table, 2)) checksums.add(batch);
  return checksums.sums();
}

function sumOfHashes(...inputs: string[]): string {
  const hashes = inputs.map((hex) => xxh3.xxh64(Buffer.from(hex.replaceAll(' ', ''), 'hex')));
  return String(hashes.reduce((sum, hash) => BigInt.asUintN(64, sum + hash), 0n));
}

test.each<[ColumnType, Value, string]>([
  [{ kind: 'bool' }, true, '01'],
  [{ kind: 'int16' }, -2n, 'feff'],
  [{ kind: 'date' }, 1n, '01000000'],
  [{ kind: 'float32' }, 1, '0000803f'],
  [timestamp('us', true), 258n, '0201000000000000'],
  [decimal(9, 2), -2n, `fe${'ff'.repeat(15)}`],
  [decimal(18, 2), 2n ** 31n, `00000080${'00'.repeat(12)}`],
  [decimal(38, 2), 258n, `0201${'00'.repeat(14)}`],
  [decimal(76, 2), -2n, `fe${'ff'.repeat(31)}`],
  [{ kind: 'text' }, 'é', 'c3a9'],
  [{ kind: 'text' }, '', ''],
  [list({ kind: 'int16' }), [1n, null], '02 02000000 0100 00 00000000'],
  [list({ kind: 'enum' }), ['a'], '07 01000000 61'],
])('%o %s is hashed as the bytes %s', (type, value, hex) => {
  expect(sums(tableOf({ v: [type, [value, null, value, value]] }))).toEqual([sumOfHashes(hex, hex, hex)]);
});

test("each value is hashed after its row's key, so values that swap rows are noticed", () => {
  const table = tableOf({ v: [{ kind: 'text' }, ['a', 'b', null]], id: [{ kind: 'int16' }, [1n, null, 3n]] });
  expect(sums(table, 'id')).toEqual([sumOfHashes('0100 61', '62'), sumOfHashes('0100 0100', '0300 0300')]);
});

test('the types that the algorithm leaves out sum to 0', () => {
  expect(sums(tableOf({ t: [timestamp('ns', false), [1n]], l: [list({ kind: 'date' }), [[1n]]] }))).toEqual(['0', '0']);
});
