import type { ColumnType } from '../../columns/types.ts';
import type { Place } from '../place.ts';
import type { ExportSettings, Relation } from '../settings.ts';
import { suggestion } from '../suggestion.ts';

const spellings: [ColumnType, string[]][] = [
  [{ kind: 'bool' }, ['bool', 'boolean']],
  [{ kind: 'int16' }, ['int16', 'int2', 'smallint']],
  [{ kind: 'int32' }, ['int32', 'int4', 'int', 'integer']],
  [{ kind: 'int64' }, ['int64', 'int8', 'bigint']],
  [{ kind: 'float32' }, ['float32', 'float4', 'real']],
  [{ kind: 'float64' }, ['float64', 'float8', 'double', 'double precision']],
  [{ kind: 'string' }, ['text', 'string', 'varchar', 'char', 'bpchar', 'name']],
  [{ kind: 'binary' }, ['binary', 'bytea', 'blob', 'varbinary']],
  [{ kind: 'date' }, ['date']],
  [{ kind: 'json' }, ['json', 'jsonb']],
  [{ kind: 'uuid' }, ['uuid']],
  [{ kind: 'timestamp', unit: 'us', zoned: false }, ['timestamp', 'timestamp without time zone']],
  [
    { kind: 'timestamp', unit: 'us', zoned: true },
    ['timestamp_tz', 'timestamptz', 'timestamp_utc', 'timestamp with time zone'],
  ],
  [{ kind: 'timestamp', unit: 'ns', zoned: false }, ['timestamp_ns']],
  [{ kind: 'timestamp', unit: 'ns', zoned: true }, ['timestamp_tz_ns', 'timestamptz_ns']],
];
const typesByName = new Map(spellings.flatMap(([type, names]) => names.map((name) => [name, type])));
const maxPrecision = 76;

/** The names of each type that `columns:` takes. */
export const overrideTypeNames = [...spellings.map(([, names]) => names), ['decimal(p,s)', 'numeric(p,s)']];

/** `table.column` outranks `column`, whichever is written first. */
export function resolveOverrides(
  columns: Record<string, string>,
  place: Place,
  relation: Relation,
): ExportSettings['overrides'] {
  const overrides = new Map<string, ColumnType>();
  for (const [key, name] of Object.entries(columns)) {
    const type = parseType(name, place.at(key));
    const { column, qualified } = parseKey(key, place.at(key), relation);
    if (qualified || !overrides.has(column)) overrides.set(column, type);
  }
  return [...overrides];
}

function parseKey(key: string, place: Place, relation: Relation): { column: string; qualified: boolean } {
  if (/^".+"$/s.test(key)) return { column: key.slice(1, -1), qualified: false };
  if (!key.includes('.')) return { column: key, qualified: false };
  if (relation.kind === 'table') {
    const { name, quoted } = relation.table;
    const [written, read] = [key.slice(0, name.length + 1), `${name}.`];
    const matches = quoted ? written === read : written.toLowerCase() === read.toLowerCase();
    if (matches) return { column: key.slice(read.length), qualified: true };
  }
  const reads = relation.kind === 'table' ? `the table ${relation.table.name}` : 'a query';
  throw place.error(
    'CONFIG_COLUMN_OVERRIDE_TABLE_UNKNOWN',
    `This key names a table, but the export reads ${reads}. Name the column alone; if it holds a dot, as '"a.b"'.`,
  );
}

function parseType(written: string, place: Place): ColumnType {
  const name = written.trim().toLowerCase().replace(/\s+/g, ' ');
  const type = typesByName.get(name);
  if (type) return type;
  if (!/^(?:decimal|numeric)\b/.test(name)) {
    const message = `Unknown type. ${suggestion(name.replace(/\(.*/, ''), overrideTypeNames.flat())}`;
    throw place.error('CONFIG_COLUMN_OVERRIDE_TYPE_INVALID', message);
  }
  const [, precision = 0, scale = 0] = /^\w+ ?\( ?(\d+) ?, ?(\d+) ?\)$/.exec(name)?.map(Number) ?? [];
  if (precision >= 1 && precision <= maxPrecision && scale <= precision) return { kind: 'decimal', precision, scale };
  throw place.error(
    'CONFIG_COLUMN_OVERRIDE_TYPE_INVALID',
    `Write decimal(p,s), with a precision p from 1 to ${maxPrecision} and a scale s from 0 to p. Inside { }, quote it.`,
  );
}
