import { type ColumnType, type Field, isText, type ScalarType } from '../../src/columns/types.ts';
import type { Value } from '../columns/generated.ts';
import { duckdb } from '../harness/duckdb.ts';
import { pyarrow } from '../harness/pyarrow.ts';

/** Both readers give each value as text: digits, `true`, a float, or the bytes in hex. */
type Printed = null | string | Printed[];

function parsed(type: ColumnType, printed: Printed): Value {
  if (printed === null) return null;
  if (Array.isArray(printed)) return printed.map((item) => parsed(type.kind === 'list' ? type.item : type, item));
  if (isText(type)) return Buffer.from(printed, 'hex').toString();
  if (type.kind === 'binary' || type.kind === 'uuid') return printed.toLowerCase().replaceAll('-', '');
  if (type.kind === 'bool') return printed.toLowerCase() === 'true';
  if (type.kind === 'float32' || type.kind === 'float64') return Number(printed.replace('inf', 'Infinity'));
  return BigInt(printed.replace('.', ''));
}

/** The values of each column of a Parquet file. */
export async function readWithPyarrow(fields: readonly Field[], file: string): Promise<Value[][]> {
  const script = `
    def printed(array):
        if isinstance(array, pa.ExtensionArray): array = array.storage
        if pa.types.is_list(array.type):
            items = iter(printed(array.flatten()))
            return [n if n is None else [next(items) for _ in range(n)] for n in array.value_lengths().to_pylist()]
        if pa.types.is_temporal(array.type): array = array.view(f'int{array.type.bit_width}')
        if pa.types.is_string(array.type): array = array.view(pa.binary())
        text = (lambda v: format(v, 'f')) if pa.types.is_decimal(array.type) else str
        return [v if v is None or isinstance(v, bytes) else text(v) for v in array.to_pylist()]
    table = pq.ParquetFile(args[0]).read()
    table.validate(full=True)
    result = [[v for chunk in column.chunks for v in printed(chunk)] for column in table.columns]`;
  const columns = await pyarrow<Printed[][]>(script, file);
  return fields.map(({ type }, i) => (columns[i] ?? []).map((value) => parsed(type, value)));
}

/** DuckDB reads wider decimals as doubles, and zoned timestamps only to the microsecond. */
export function duckdbHolds({ type }: Field): boolean {
  const value = type.kind === 'list' ? type.item : type;
  if (value.kind === 'timestamp') return value.unit === 'us' || !value.zoned;
  return value.kind !== 'decimal' || value.precision <= 38;
}

function printedBySql(type: ScalarType, value: string): string {
  if (isText(type)) return `hex(encode(${value}::varchar))`;
  if (type.kind === 'binary') return `hex(${value})`;
  if (type.kind === 'float32') return `${value}::double::varchar`;
  if (type.kind === 'date') return `(${value} - date '1970-01-01')::varchar`;
  if (type.kind === 'time') return `epoch_us(${value})::varchar`;
  return type.kind === 'timestamp' ? `epoch_${type.unit}(${value})::varchar` : `${value}::varchar`;
}

/** The values of each column of a table expression. */
export async function readWithDuckdb(fields: readonly Field[], from: string): Promise<Value[][]> {
  const columns = fields.map(({ name, type }) =>
    type.kind === 'list'
      ? `list_transform("${name}", lambda item: ${printedBySql(type.item, 'item')}) AS "${name}"`
      : `${printedBySql(type, `"${name}"`)} AS "${name}"`,
  );
  const rows = await duckdb<Record<string, Printed>>(`SELECT ${columns} FROM ${from}`);
  return fields.map(({ name, type }) => rows.map((row) => parsed(type, row[name] ?? null)));
}
