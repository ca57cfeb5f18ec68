import { nativeXxh3 } from './hash/library.ts';
import type { ColumnType, Field } from './types.ts';

/** The XXH3-64 of the bytes, as manifests spell it. */
export function xxh3(bytes: Uint8Array | string): string {
  return `xxh3:${nativeXxh3.xxh64(bytes).toString(16).padStart(16, '0')}`;
}

/** Identifies the names and types of the data columns, whatever their order. */
export function schemaFingerprint(fields: readonly Field[]): string {
  const lines = fields
    .filter((field) => !field.required)
    .sort((a, b) => Buffer.compare(Buffer.from(a.name), Buffer.from(b.name)))
    .map((field) => `${field.name}\t${arrowTypeName(field.type)}\n`);
  return xxh3(lines.join(''));
}

const arrowNames = {
  bool: 'Boolean',
  int16: 'Int16',
  int32: 'Int32',
  int64: 'Int64',
  uint64: 'UInt64',
  float32: 'Float32',
  float64: 'Float64',
  date: 'Date32',
  time: 'Time64(Microsecond)',
  binary: 'Binary',
  uuid: 'FixedSizeBinary(16)',
  string: 'Utf8',
  text: 'Utf8',
  json: 'Utf8',
  enum: 'Utf8',
  interval: 'Utf8',
} as const;

export function arrowTypeName(type: ColumnType): string {
  switch (type.kind) {
    case 'decimal':
      return `Decimal${type.precision <= 38 ? 128 : 256}(${type.precision}, ${type.scale})`;
    case 'timestamp':
      return `Timestamp(${type.unit === 'us' ? 'Microsecond' : 'Nanosecond'}, ${type.zoned ? 'Some("UTC")' : 'None'})`;
    case 'list':
      return `List(${arrowTypeName(type.item)})`;
    default:
      return arrowNames[type.kind];
  }
}
