import { BSON } from 'mongodb';
import type { Random } from '../../harness/random.ts';

const alphabet = [...'abcxyz019 ./$"\\\n\t\b\u0001\u001f\u007f!#[]éß€\u2028😀'];
const doubles = [0, -0, 1, 0.1, 1e21, 1e20, 1e-7, 5e-324, Number.MAX_VALUE, Infinity, -Infinity, Number.NaN];
const longs = [0n, -1n, 2n ** 53n - 1n, 2n ** 53n + 1n, -(2n ** 53n) - 1n, 2n ** 63n - 1n, -(2n ** 63n)];
const decimals = ['NaN', '-Infinity', '-0', '1.10', '1E-6176', '9.999999999999999999999999999999999E+6144'];
const dates = [0, -1, 1000, 951_782_400_010, 253_402_300_799_999, 253_402_300_800_000, -8.64e15];

function text(random: Random): string {
  return [...random.bytes(random.int(0, 24))].map((byte) => alphabet[byte % alphabet.length]).join('');
}

const scalars: readonly ((random: Random) => unknown)[] = [
  (random) => random.pick([null, true, false, new BSON.MinKey(), new BSON.MaxKey(), '\0a\0']),
  text,
  (random) => new BSON.Int32(random.bytes(4).readInt32LE()),
  (random) => BSON.Long.fromBigInt(random.pick([...longs, random.bytes(8).readBigInt64LE()])),
  (random) => BSON.Long.fromBigInt(random.bytes(8).readBigInt64LE() >> BigInt(random.int(0, 60))),
  (random) => new BSON.Double(random.pick(doubles)),
  (random) => new BSON.Double(random.bytes(8).readDoubleLE()),
  (random) => BSON.Decimal128.fromString(random.pick(decimals)),
  (random) =>
    BSON.Decimal128.fromString(`${random.bytes(8).readBigInt64LE() * 99_999_999_999_999n}E${random.int(-50, 9)}`),
  (random) =>
    BSON.Decimal128.fromString(`${random.bytes(8).readBigInt64LE() >> BigInt(random.int(8, 63))}E${random.int(-8, 1)}`),
  (random) => new Date(random.pick(dates)),
  (random) => new Date(random.int(-1e12, 3e14)),
  (random) => new BSON.ObjectId(random.bytes(12)),
  (random) => new BSON.Binary(random.bytes(random.int(0, 40)), random.pick([0, 1, 2, 0x80])),
  (random) => new BSON.Binary(random.bytes(16), 4),
  (random) => new BSON.Timestamp(random.bytes(8).readBigUInt64LE()),
  (random) => new BSON.Code(text(random), random.pick([undefined, { a: text(random) }])),
];

export function randomScalar(random: Random): unknown {
  return random.pick(scalars)(random);
}

function randomValue(random: Random, depth: number): unknown {
  switch (random.int(depth > 0 ? 0 : 2, 9)) {
    case 0:
      return randomDocument(random, depth - 1);
    case 1:
      return Array.from({ length: random.int(0, 4) }, () => randomValue(random, depth - 1));
    case 2:
      return new BSON.BSONRegExp(text(random), random.pick(['', 'i', 'msx']));
    default:
      return randomScalar(random);
  }
}

/** A Map, so that numeric field names keep their place. */
export function randomDocument(random: Random, depth = 3): Map<string, unknown> {
  const name = (): string => random.pick([`k${text(random)}`, `${random.int(0, 9)}`, '']);
  return new Map(Array.from({ length: random.int(0, 7) }, () => [name(), randomValue(random, depth)]));
}

/** One or more of every type that an `_id` can have, in the order of its index. */
export const mixedIds: readonly unknown[] = [
  new BSON.MinKey(),
  null,
  Number.NaN,
  -Infinity,
  5,
  5.5,
  BSON.Decimal128.fromString('5.50000000000000000000001'),
  2n ** 53n,
  2n ** 53n + 1n,
  Infinity,
  '',
  '5',
  new BSON.BSONSymbol('b'),
  'bson:00',
  {},
  new Map([
    ['2', 1],
    ['1', 2],
  ]),
  { a: 1 },
  { a: 1, b: [1, { c: null }] },
  new BSON.Binary(Buffer.from([1])),
  new BSON.UUID('00000000-0000-4000-8000-000000000000'),
  new BSON.ObjectId('000000000000000000000000'),
  new BSON.ObjectId('65a1b2c3d4e5f60718293a4b'),
  false,
  true,
  new Date(-1),
  new Date(0),
  new BSON.Timestamp({ t: 1, i: 1 }),
  new BSON.Code('f()'),
  new BSON.MaxKey(),
];
