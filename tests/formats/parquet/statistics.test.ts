import { expect, test } from 'vitest';
import type { ColumnType } from '../../../src/columns/types.ts';
import { decimal, list, randomTable, scalarTypes, tableOf, type Value } from '../../columns/generated.ts';
import { duckdb, parquet } from '../../harness/duckdb.ts';
import { pyarrow } from '../../harness/pyarrow.ts';
import { Random } from '../../harness/random.ts';
import { tableFile, zstdParquet } from '../written.ts';

const text = { kind: 'text' } as const;
const binary = { kind: 'binary' } as const;
const a = (count: number): string => 'a'.repeat(count);

const cases: [string, ColumnType, Value[], min: string | null, max: string | null, exact: boolean | null][] = [
  ['unsigned integers', { kind: 'uint64' }, [2n ** 63n, 1n, 2n ** 64n - 1n], '1', '18446744073709551615', true],
  ['the low word of an integer', { kind: 'int64' }, [2n ** 31n, 1n, 2n ** 32n - 1n], '1', '4294967295', true],
  ['negative wide decimals', decimal(30, 1), [5n, -(2n ** 70n), -1n], '-118059162071741130342.4', '0.5', true],
  ['positive zero', { kind: 'float64' }, [0], '-0.0', '0.0', true],
  ['negative zero', { kind: 'float32' }, [-0], '-0.0', '0.0', true],
  ['R-03 a NaN', { kind: 'float64' }, [1, Number.NaN, 2], null, null, null],
  ['only NULLs', { kind: 'int32' }, [null], null, null, null],
  ['only true', { kind: 'bool' }, [true, null], 'true', 'true', true],
  ['UTF-8 order, not UTF-16', text, ['😀', '\uffff', 'z', ''], '', '😀', true],
  ['the elements of lists', list({ kind: 'int32' }), [[9n, null], [], [-4n]], '-4', '9', true],
  ['text of 64 bytes', text, [a(64)], a(64), a(64), true],
  ['longer text', text, [a(65)], a(64), `${a(63)}b`, false],
  ['a cut inside a character', text, [`${a(63)}€`], a(63), `${a(62)}b`, false],
  ['a cut before the surrogates', text, [`${a(61)}\ud7ffx`], `${a(61)}\ud7ff`, `${a(61)}\ue000`, false],
  ['a cut after the last character', text, [`${a(60)}\u{10ffff}x`], `${a(60)}\u{10ffff}`, `${a(59)}b`, false],
  ['binary that ends high', binary, [`${'61'.repeat(63)}ffff`], `${a(63)}\\xFF`, `${a(62)}b`, false],
  ['binary with no upper bound', binary, ['ff'.repeat(65)], null, null, null],
];

test.each(cases)('bounds hold for %s', async (_, type, values, min, max, exact) => {
  const file = await tableFile(zstdParquet, tableOf({ v: [type, values] }));
  const bounds = 'stats_min_value AS min, stats_max_value AS max, min_is_exact AND max_is_exact AS exact';
  expect(await duckdb(`SELECT ${bounds} FROM parquet_metadata('${file}')`)).toEqual([{ min, max, exact }]);
});

test('R-03 a filter for NaN, or above every number, finds the NaN', async () => {
  const file = await tableFile(zstdParquet, tableOf({ v: [{ kind: 'float64' }, [1, Number.NaN, 2]] }));
  for (const filter of ["v = 'NaN'", 'v > 100']) {
    expect(await duckdb(`SELECT v::varchar AS v FROM ${parquet(file)} WHERE ${filter}`)).toEqual([{ v: 'nan' }]);
  }
});

const table = randomTable(new Random('statistics'), scalarTypes, 120);
const randomFile = (): Promise<string> => tableFile({ ...zstdParquet, rowGroupRows: 12 }, table, 5);

test("each row group's bounds and NULL count match what pyarrow computes from its rows", async () => {
  const script = `
    import pyarrow.compute as pc
    file = pq.ParquetFile(args[0])
    result = {'checked': 0, 'wrong': []}
    for group in range(file.num_row_groups):
        for index, column in enumerate(file.read_row_group(group).columns):
            array, stated = column.combine_chunks(), file.metadata.row_group(group).column(index).statistics
            if isinstance(array, pa.ExtensionArray): array = array.storage
            right = stated.null_count == array.null_count and stated.has_min_max == (array.null_count < len(array))
            if stated.has_min_max:
                raw = pa.types.is_temporal(array.type) or pa.types.is_string(array.type)
                if raw: array = array.view('binary' if array.type == 'string' else f'int{array.type.bit_width}')
                low, high = (stated.min_raw, stated.max_raw) if raw else (stated.min, stated.max)
                least, most = pc.min_max(array).as_py().values()
                cut = lambda value: isinstance(value, bytes) and len(value) > 64
                right &= (least.startswith(low) if cut(least) else low == least)
                right &= (high > most if cut(most) else high == most)
            result['checked'] += 1
            if not right: result['wrong'].append([group, file.schema_arrow.names[index]])`;
  expect(await pyarrow(script, await randomFile())).toEqual({ checked: 10 * scalarTypes.length, wrong: [] });
});

test('filters that skip row groups by their statistics lose no row', async () => {
  const script = `
    import pyarrow.dataset as ds
    whole, file = pq.read_table(args[0]), next(ds.dataset(args[0]).get_fragments())
    result = {'wrong': [], 'skipped': False}
    for name in whole.column_names:
        if isinstance(whole[name].type, pa.BaseExtensionType): continue
        for value in whole[name].drop_null()[::15]:
            for test in [ds.field(name) == value, ds.field(name) > value, ds.field(name) <= value]:
                if file.count_rows(filter=test) != whole.filter(test).num_rows: result['wrong'].append(str(test))
                result['skipped'] |= len(file.split_by_row_group(test)) < 10`;
  expect(await pyarrow(script, await randomFile())).toEqual({ wrong: [], skipped: true });
});
