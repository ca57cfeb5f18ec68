import { expect, test } from 'vitest';
import { extremesFinder } from '../../../src/formats/parquet/extremes.ts';
import { columnOf, decimal } from '../../columns/generated.ts';
import { Random } from '../../harness/random.ts';

const random = new Random('extremes');
const edgeBytes = (length: number): string =>
  Array.from(random.bytes(length), (byte) => ['00', '7f', '80', 'ff'][byte % 4]).join('');

test('the extremes of byte strings with a shared prefix are those that sorting finds', () => {
  const binary = { kind: 'binary' } as const;
  for (let round = 0; round < 200; round++) {
    const prefix = edgeBytes(round % 11);
    const values = Array.from(random.bytes(40), (byte) => prefix + edgeBytes(byte % 10));
    const column = columnOf(binary, values);
    const valueAt = (at: number): string => column.data.toString('hex', at + 4, at + 4 + column.data.readUint32LE(at));
    expect(extremesFinder(binary)(column)?.map(valueAt)).toEqual([values.sort()[0], values.at(-1)]);
  }
});

test('so are those of wide decimals of either sign', () => {
  for (let round = 0; round < 200; round++) {
    const bits = random.int(8, 126);
    const mixed = Array.from({ length: 20 }, () => BigInt.asIntN(bits, BigInt(`0x${edgeBytes(16)}`)));
    const values = round % 2 === 0 ? mixed : mixed.map((value) => (value < 0n ? value : ~value));
    const sorted = values.toSorted((a, b) => Number(a - b));
    const found = extremesFinder(decimal(38, 0))(columnOf(decimal(38, 0), values));
    expect(found?.map((at) => values[at / 16])).toEqual([sorted[0], sorted.at(-1)]);
  }
});
