import { beforeAll, describe, expect, test } from 'vitest';
import { duckdb, parquet } from '../../harness/duckdb.ts';
import { Project } from '../../harness/project.ts';
import { pyarrow } from '../../harness/pyarrow.ts';
import { Random } from '../../harness/random.ts';
import { configFor, csvRows, SERVERS, seeded } from './fixture.ts';

const ROWS = 300;

/** Values are drawn as the text that CSV must show. The first rows hold the `edges`. */
interface Case {
  type: string;
  /** DuckDB's name for the Parquet column's type. */
  parquet: string;
  edges: string[];
  draw(random: Random): string;
  literal?(text: string): string;
}

const digits = (random: Random, count: number): string => [...random.bytes(count)].map((byte) => byte % 10).join('');

function integer(type: string, parquet: string, min: bigint, max: bigint): Case {
  const draw = (random: Random): string =>
    String(min + ((random.bytes(8).readBigUInt64LE() >> BigInt(random.int(0, 40))) % (max - min + 1n)));
  return { type, parquet, edges: [String(min), String(max), '0'], draw, literal: String };
}

function integers(type: string, bits: bigint, signed: string, unsigned: string): Case[] {
  return [
    integer(type, signed, -(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n),
    integer(`${type} unsigned`, unsigned, 0n, 2n ** bits - 1n),
  ];
}

function decimal(precision: number, scale: number): Case {
  const spell = (sign: string, all: string): string => {
    const padded = all.replace(/^0+/, '').padStart(scale + 1, '0');
    const text = scale === 0 ? padded : `${padded.slice(0, -scale)}.${padded.slice(-scale)}`;
    return /[1-9]/.test(text) ? sign + text : text;
  };
  const nines = '9'.repeat(precision);
  return {
    type: `decimal(${precision},${scale})`,
    parquet: precision > 38 ? 'wide' : `DECIMAL(${precision},${scale})`,
    edges: [spell('', nines), spell('-', nines), spell('', '0'), spell('-', '1')],
    draw: (random) => spell(random.pick(['', '-']), digits(random, random.int(1, precision))),
  };
}

function moment(type: string, parquet: string, first: string, last: string, suffix = ''): Case {
  const [from, to] = [Date.parse(`${first}Z`), Date.parse(`${last}Z`)];
  const second = (random: Random): string => new Date(random.int(from, to)).toISOString().slice(0, 19);
  return {
    type,
    parquet,
    edges: [`${first}.000000${suffix}`, `${last}.999999${suffix}`],
    draw: (random) => `${second(random)}.${digits(random, 6)}${suffix}`,
    literal: (text) => `'${text.replace('Z', '')}'`,
  };
}

function float(type: string, parquet: string, edges: number[], next: (random: Random) => number): Case {
  const draw = (random: Random): string => String([next(random)].find(Number.isFinite) ?? 0.5);
  return { type, parquet, edges: edges.map(String), draw, literal: (text) => Number(text).toExponential() };
}

function text(type: string, alphabet: string, longest = 20): Case {
  const draw = (random: Random): string =>
    [...random.bytes(random.int(0, longest))].map((byte) => [...alphabet].at(byte % [...alphabet].length)).join('');
  return { type, parquet: 'VARCHAR', edges: [''], draw };
}

function bytes(type: string, shortest: number, longest: number): Case {
  const draw = (random: Random): string => random.bytes(random.int(shortest, longest)).toString('hex');
  return { type, parquet: 'BLOB', edges: ['00'.repeat(shortest)], draw, literal: (hex) => `X'${hex}'` };
}

function oneOf(type: string, parquet: string, values: string[], literal?: (text: string) => string): Case {
  return { type, parquet, edges: values, draw: (random) => random.pick(values), literal };
}

const datetime = moment('datetime(6)', 'TIMESTAMP', '0001-01-01T00:00:00', '9999-12-31T23:59:59');
const UNICODE = 'ab ,"\'\\\n\r\t?é€中😀';
const cases: Case[] = [
  ...integers('tinyint', 8n, 'SMALLINT', 'SMALLINT'),
  ...integers('smallint', 16n, 'SMALLINT', 'INTEGER'),
  ...integers('mediumint', 24n, 'INTEGER', 'BIGINT'),
  ...integers('int', 32n, 'INTEGER', 'BIGINT'),
  ...integers('bigint', 64n, 'BIGINT', 'UBIGINT'),
  integer('int(9) zerofill', 'BIGINT', 0n, 99999n),
  integer('bit(63)', 'BIGINT', 0n, 2n ** 63n - 1n),
  oneOf('year', 'SMALLINT', ['0', '1901', '2024', '2155'], String),
  oneOf('tinyint(1)', 'BOOLEAN', ['true', 'false'], String),
  oneOf('bit(1)', 'BOOLEAN', ['true', 'false'], String),
  float('float', 'FLOAT', [Math.fround(0.1), 16777216, 2 ** -149], (random) => random.bytes(4).readFloatLE()),
  float('double', 'DOUBLE', [0.1, Number.MAX_VALUE, 2 ** -1022], (random) => random.bytes(8).readDoubleLE()),
  ...[decimal(4, 4), decimal(9, 2), decimal(15, 0), decimal(18, 6), decimal(19, 0), decimal(38, 10), decimal(65, 30)],
  { type: 'date', parquet: 'DATE', edges: ['2000-02-29', '1582-10-10'], draw: (r) => datetime.draw(r).slice(0, 10) },
  { type: 'time(6)', parquet: 'TIME', edges: ['00:00:00.000000'], draw: (random) => datetime.draw(random).slice(11) },
  datetime,
  moment('timestamp(6) NULL', 'TIMESTAMP WITH TIME ZONE', '1970-01-01T00:00:01', '2038-01-19T03:14:07', 'Z'),
  text('varchar(20)', UNICODE),
  text('mediumtext', UNICODE, 400),
  text('char(20)', 'abé😀'),
  text('varchar(20) CHARACTER SET latin1', 'aé€ÿ?'),
  text('varchar(20) CHARACTER SET utf8mb3', 'aé中'),
  text('varchar(20) CHARACTER SET cp1251', 'aЖя?'),
  text('text CHARACTER SET sjis', 'a表ソ?'),
  text('varchar(20) CHARACTER SET utf16', UNICODE),
  bytes('binary(4)', 4, 4),
  bytes('blob', 0, 300),
  oneOf("enum('z','é','')", 'VARCHAR', ['z', 'é', '']),
  oneOf("set('b','a')", 'VARCHAR', ['', 'a', 'b,a']),
  oneOf('json', 'JSON', ['{"n": 9007199254740993}', '[18446744073709551615, 0.1, "é😀"]', 'null']),
];

const columns = cases.map((entry, at) => {
  const random = new Random(`mysql ${entry.type}`);
  const drawn = (row: number): string | null => entry.edges[row] ?? (random.int(0, 9) ? entry.draw(random) : null);
  return { ...entry, name: `c${at}`, values: Array.from({ length: ROWS }, (_, row) => drawn(row)) };
});
type TestColumn = (typeof columns)[number];

function rowSql(row: number): string {
  const hexText = (value: string): string => `CONVERT(X'${Buffer.from(value).toString('hex')}' USING utf8mb4)`;
  const cells = columns.map(({ values, literal = hexText }) => (values[row] == null ? 'NULL' : literal(values[row])));
  return `(${row}, ${cells})`;
}

/** Floats are compared as numbers, because many texts name the same one. */
function comparable({ type }: TestColumn, value: unknown): unknown {
  if (value === null || (type !== 'float' && type !== 'double')) return value;
  return type === 'float' ? Math.fround(Number(value)) : Number(value);
}

function asCsvText({ name, parquet }: TestColumn): string {
  if (parquet === 'BLOB') return `lower(hex(${name}))`;
  if (parquet === 'TIME') return `strftime(DATE '2000-01-01' + ${name}, '%H:%M:%S.%f')`;
  if (parquet.startsWith('DECIMAL')) return `regexp_replace(${name}::varchar, '^(-?)\\.', '\\10.')`;
  if (!parquet.startsWith('TIMESTAMP')) return `${name}::varchar`;
  return `strftime(${name}::timestamp, '%Y-%m-%dT%H:%M:%S.%f${parquet === 'TIMESTAMP' ? '' : 'Z'}')`;
}

describe.each(SERVERS)('$name, with a hostile time zone and sql_mode', ({ server }) => {
  let project: Project;
  let cells: Record<string, unknown>[];

  beforeAll(async () => {
    const database = await seeded(
      server,
      `CREATE TABLE t (id int PRIMARY KEY, ${columns.map(({ name, type }) => `${name} ${type}`)});
       INSERT INTO t VALUES ${Array.from({ length: ROWS }, (_, row) => rowSql(row))}`,
    );
    const exports = {
      out: {},
      cells: { format: 'csv' },
      grouped: { query: 'SELECT DISTINCT t.* FROM t, t AS twice WHERE twice.id < 2', format: 'csv' },
      sorted: { query: 'SELECT id FROM t ORDER BY -id', format: 'csv' },
    };
    project = new Project(configFor(database.url, exports));
    await project.runOk([], { env: { TZ: 'Pacific/Chatham' } });
    cells = await csvRows(project, 'cells');
  });

  test.each(columns)('$type keeps every value in Parquet and CSV', async (column) => {
    const expected = column.values.map((value) => comparable(column, value));
    expect(cells.map((row) => comparable(column, row[column.name]))).toEqual(expected);
    if (column.parquet === 'wide') {
      const script =
        "result = [v if v is None else format(v, 'f') for v in pq.read_table(args[0])[args[1]].to_pylist()]";
      return expect(await pyarrow(script, ...project.parts(), column.name)).toEqual(expected);
    }
    const list = `typeof(${column.name}) AS type, ${asCsvText(column)} AS value`;
    const rows = await duckdb(`SELECT ${list} FROM ${parquet(project.parts())} ORDER BY id`);
    expect(rows[0]?.type).toBe(column.parquet);
    expect(rows.map(({ value }) => comparable(column, value))).toEqual(expected);
  });

  test("a query's values survive a temporary table, and its ORDER BY holds", async () => {
    expect((await csvRows(project, 'grouped')).sort((a, b) => Number(a.id) - Number(b.id))).toEqual(cells);
    expect(await csvRows(project, 'sorted')).toEqual(cells.map(({ id }) => ({ id })).reverse());
  });
});
