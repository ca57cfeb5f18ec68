import type { ScalarType } from '../../../columns/types.ts';
import { cannotHold, holds, type TargetType, type TypeTable } from '../../type-table.ts';

const plain = {
  bool: 'BOOLEAN',
  int16: 'NUMBER(38,0)',
  int32: 'NUMBER(38,0)',
  int64: 'NUMBER(38,0)',
  uint64: 'NUMBER(20,0)',
  float32: 'FLOAT',
  float64: 'FLOAT',
  date: 'DATE',
  time: 'TIME',
  string: 'TEXT',
  text: 'TEXT',
  enum: 'TEXT',
  interval: 'TEXT',
  binary: 'BINARY',
};

export const snowflakeTypes: TypeTable = {
  scalar,
  list: () => 'ARRAY',
  quote: (name) => `"${name.replaceAll('"', '""')}"`,
};

function scalar(type: ScalarType): TargetType {
  switch (type.kind) {
    case 'json':
      return { status: 'ok', type: 'VARIANT', autoload: { type: 'TEXT', cast: (name) => `PARSE_JSON(${name})` } };
    case 'uuid':
      return { status: 'warn', type: 'BINARY', note: 'Loads as 16 bytes. Declare it `text` for TEXT.' };
    case 'decimal':
      if (type.precision <= 38 && type.scale <= 37) return holds(`NUMBER(${type.precision},${type.scale})`);
      return cannotHold('NUMBER holds 38 digits, at most 37 of them after the point');
    case 'timestamp':
      return holds(type.zoned ? 'TIMESTAMP_TZ' : 'TIMESTAMP_NTZ');
    default:
      return holds(plain[type.kind]);
  }
}
