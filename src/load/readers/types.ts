// Spark and Athena read the files where they lie, and both take their type names from Hive.
import { portableType } from '../../columns/portable.ts';
import { type ScalarType, typeName } from '../../columns/types.ts';
import { holds, type TargetType, type TypeTable } from '../type-table.ts';

const plain: Partial<Record<ScalarType['kind'], string>> = {
  bool: 'BOOLEAN',
  int16: 'SMALLINT',
  int32: 'INT',
  int64: 'BIGINT',
  float32: 'FLOAT',
  float64: 'DOUBLE',
  date: 'DATE',
  binary: 'BINARY',
};

const hive = {
  list: (item: string): string => `ARRAY<${item}>`,
  quote: (name: string): string => `\`${name.replaceAll('`', '``')}\``,
};

export const sparkTypes: TypeTable = {
  ...hive,
  scalar(type) {
    if (type.kind === 'uint64') return holds('DECIMAL(20,0)');
    return scalar('Spark', type, (zoned) => holds(zoned ? 'TIMESTAMP' : 'TIMESTAMP_NTZ'));
  },
};

export const athenaTypes: TypeTable = {
  ...hive,
  scalar: (type) =>
    scalar('Athena', type, () => ({ status: 'warn', type: 'TIMESTAMP', note: 'Athena shows only its milliseconds.' })),
};

function scalar(reader: string, type: ScalarType, timestamp: (zoned: boolean) => TargetType): TargetType {
  const portable = portableType(type);
  if (portable) {
    const note = `${reader} cannot read it. Set \`types: portable\`, which writes it as ${typeName(portable)}.`;
    return { status: 'fail', note };
  }
  if (type.kind === 'timestamp') return timestamp(type.zoned);
  return holds(type.kind === 'decimal' ? `DECIMAL(${type.precision},${type.scale})` : (plain[type.kind] ?? 'STRING'));
}
