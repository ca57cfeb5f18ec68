import { type Batch, Column } from '../../src/columns/column.ts';
import { type ColumnType, type Field, isText, type ScalarType, typeName, widthOf } from '../../src/columns/types.ts';
import type { Random } from '../harness/random.ts';

/** Integers, unscaled decimals, dates and times are bigints; binary and uuid values are hex. */
export type Value = null | boolean | bigint | number | string | Value[];

/** Whole columns, each with the same number of values. */
export type Table = { field: Field; values: Value[] }[];

export const decimal = (precision: number, scale: number): ScalarType => ({ kind: 'decimal', precision, scale });
export const timestamp = (unit: 'us' | 'ns', zoned: boolean): ScalarType => ({ kind: 'timestamp', unit, zoned });
export const list = (item: ScalarType): ColumnType => ({ kind: 'list', item });

export const scalarTypes: ScalarType[] = [
  ...(['bool', 'int16', 'int32', 'int64', 'uint64', 'float32', 'float64', 'date', 'time'] as const),
  ...(['string', 'text', 'binary', 'uuid', 'json', 'enum', 'interval'] as const),
]
  .map((kind): ScalarType => ({ kind }))
  .concat(decimal(9, 2), decimal(18, 18), decimal(19, 0), decimal(38, 10), decimal(76, 40))
  .concat(timestamp('us', false), timestamp('us', true), timestamp('ns', false), timestamp('ns', true));

export const everyType: ColumnType[] = [...scalarTypes, ...scalarTypes.map(list)];

export function fieldOf(type: ColumnType, name = typeName(type)): Field {
  return { name, type, nativeType: `native ${type.kind}`, fidelity: 'exact' };
}

export function tableOf(columns: Record<string, [ColumnType, Value[]]>): Table {
  return Object.entries(columns).map(([name, [type, values]]) => ({ field: fieldOf(type, name), values }));
}

export function fieldsOf(table: Table): Field[] {
  return table.map(({ field }) => field);
}

export function batchesOf(table: Table, batchRows = Number.POSITIVE_INFINITY): Batch[] {
  const batches: Batch[] = [];
  const total = table[0]?.values.length ?? 0;
  for (let first = 0; first < total; first += batchRows) {
    const columns = table.map(({ field, values }) => columnOf(field.type, values.slice(first, first + batchRows)));
    batches.push({ rows: Math.min(batchRows, total - first), columns });
  }
  return batches;
}

export function columnOf(type: ColumnType, values: readonly Value[]): Column {
  const column = new Column(type);
  for (const value of values) push(column, value);
  return column;
}

function push(column: Column, value: Value): void {
  const bytes = value === null ? Buffer.alloc(0) : bytesOf(column.type, value);
  column.reserve(1, 4 + bytes.length);
  column.valid[column.rows++] = value === null ? 0 : 1;
  if (value === null) column.nulls++;
  else if (column.width === 0) column.size = column.data.writeUint32LE(bytes.length, column.size);
  column.size += bytes.copy(column.data, column.size);
  if (column.items && Array.isArray(value)) for (const item of value) push(column.items, item);
}

function bytesOf(type: ColumnType, value: NonNullable<Value>): Buffer {
  if (typeof value === 'string') return Buffer.from(value, isText(type) ? 'utf8' : 'hex');
  if (typeof value === 'number')
    return Buffer.from((type.kind === 'float32' ? Float32Array : Float64Array).of(value).buffer);
  const width = widthOf(type);
  const digits = BigInt.asUintN(width * 8, BigInt(Array.isArray(value) ? value.length : value)).toString(16);
  const bigEndian = Buffer.from(digits.padStart(width * 2, '0'), 'hex');
  return width > 8 ? bigEndian : bigEndian.reverse();
}

/** The ends of each type's range; for dates and times, of the range that every reader holds. */
function rangeOf(type: ScalarType): [bigint, bigint] {
  if (type.kind === 'decimal') return [1n - 10n ** BigInt(type.precision), 10n ** BigInt(type.precision) - 1n];
  if (type.kind === 'timestamp') return [-(2n ** 62n), 2n ** 62n];
  if (type.kind === 'time') return [0n, 86_399_999_999n];
  if (type.kind === 'date') return [-50_000_000n, 50_000_000n];
  if (type.kind === 'uint64') return [0n, 2n ** 64n - 1n];
  const half = 2n ** (type.kind === 'int16' ? 15n : type.kind === 'int32' ? 31n : 63n);
  return [-half, half - 1n];
}

const awkwardFloats = [0, -0, 1, -1.5, 0.1, 1e21, 1e-7, Number.MIN_VALUE, Number.MAX_VALUE, -Infinity];
const characters = [...'abz ,"\n\r\t\\=\0\x1f\x7féÿ€\ud7ff\uffff😀\u{10ffff}'];

export function randomScalar(random: Random, type: ScalarType): Value {
  const bytes = random.bytes(48);
  const choice = bytes.readUint8(46);
  const some = bytes.subarray(0, bytes.readUint8(47) % 40);
  if (type.kind === 'bool') return choice % 2 === 0;
  if (type.kind === 'uuid') return bytes.toString('hex', 0, 16);
  if (type.kind === 'binary') return some.toString('hex').repeat(choice < 32 ? 8 : 1);
  if (type.kind === 'float32') return Math.fround(awkwardFloats[choice >> 2] ?? (bytes.readFloatLE() || 0));
  if (type.kind === 'float64') return awkwardFloats[choice >> 2] ?? (bytes.readDoubleLE() || 0);
  if (isText(type)) {
    const alphabet = choice % 2 === 0 ? characters : ['a', 'b', 'é'];
    const text = Array.from(some, (byte) => alphabet[byte % alphabet.length]).join('');
    return type.kind === 'json' ? JSON.stringify({ text }) : text.repeat(choice < 32 ? 8 : 1);
  }
  const [min, max] = rangeOf(type);
  // Every magnitude is about as likely as any other.
  const bits = (bytes.readUint8(47) % max.toString(2).length) + 1;
  const size = BigInt.asUintN(bits, BigInt(`0x${bytes.toString('hex', 0, 32)}`)) % max;
  return [min, max, 0n][choice >> 1] ?? (min < 0n && choice % 2 === 0 ? -size : size);
}

/** A column of few or many distinct values, with no, some or mostly NULLs. */
export function randomValues(random: Random, type: ColumnType, rows: number): Value[] {
  const nullsBelow = random.pick([0, 25, 25, 200]);
  const draw = (): Value =>
    type.kind === 'list' ? randomValues(random, type.item, random.int(0, 4)) : randomScalar(random, type);
  const pool = Array.from({ length: Math.min(rows, random.pick([3, 40, rows, rows])) }, draw);
  const dice = random.bytes(rows * 2);
  return Array.from({ length: rows }, (_, row) => {
    const index = pool.length === rows ? row : dice.readUint8(rows + row) % pool.length;
    return dice.readUint8(row) < nullsBelow ? null : (pool[index] ?? null);
  });
}

export function randomTable(random: Random, types: readonly ColumnType[], rows: number): Table {
  return types.map((type) => ({ field: fieldOf(type), values: randomValues(random, type, rows) }));
}
