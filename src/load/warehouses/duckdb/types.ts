import type { ScalarType } from '../../../columns/types.ts';
import { cannotHold, holds, type TargetType, type TypeTable } from '../../type-table.ts';

const plain = {
  bool: 'BOOLEAN',
  int16: 'SMALLINT',
  int32: 'INTEGER',
  int64: 'BIGINT',
  uint64: 'UBIGINT',
  float32: 'FLOAT',
  float64: 'DOUBLE',
  date: 'DATE',
  time: 'TIME',
  string: 'VARCHAR',
  text: 'VARCHAR',
  enum: 'VARCHAR',
  interval: 'VARCHAR',
  binary: 'BLOB',
  json: 'JSON',
  uuid: 'UUID',
};

export const duckdbTypes: TypeTable = {
  scalar,
  list: (item) => `${item}[]`,
  quote: (name) => `"${name.replaceAll('"', '""')}"`,
};

function scalar(type: ScalarType): TargetType {
  switch (type.kind) {
    case 'decimal':
      if (type.precision <= 38) return holds(`DECIMAL(${type.precision},${type.scale})`);
      return cannotHold('DuckDB misreads a Parquet decimal of over 38 digits, without an error');
    case 'timestamp':
      if (!type.zoned) return holds(type.unit === 'us' ? 'TIMESTAMP' : 'TIMESTAMP_NS');
      if (type.unit === 'us') return holds('TIMESTAMP WITH TIME ZONE');
      return { status: 'warn', type: 'TIMESTAMPTZ_NS', note: 'A DuckDB without this type cuts it to microseconds.' };
    default:
      return holds(plain[type.kind]);
  }
}
