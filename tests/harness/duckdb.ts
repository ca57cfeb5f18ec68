import { DuckDBInstance, type Json } from '@duckdb/node-api';

let instance: Promise<DuckDBInstance> | undefined;

/**
 * Runs SQL in an in-memory DuckDB, in UTC, and returns the last statement's rows as JSON values: 64-bit integers,
 * decimals and times come back as exact text. Cast a count with `::int` to get a number.
 */
export async function duckdb<Row = Record<string, Json>>(sql: string): Promise<Row[]> {
  instance ??= DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false', threads: '1' });
  const connection = await (await instance).connect();
  try {
    await connection.run("SET TimeZone = 'UTC'");
    return (await connection.runAndReadAll(sql)).getRowObjectsJson() as Row[];
  } finally {
    connection.closeSync();
  }
}

/** A table expression over Parquet files or globs. */
export function parquet(paths: string | readonly string[]): string {
  return `read_parquet(${list(paths)}, hive_partitioning = false)`;
}

/** A table expression over CSV files or globs: every cell as text, an empty cell NULL, and `""` the empty string. */
export function csv(paths: string | readonly string[]): string {
  const dialect = `header = true, delim = ',', quote = '"', escape = '"', allow_quoted_nulls = false`;
  return `read_csv(${list(paths)}, ${dialect}, all_varchar = true, hive_partitioning = false)`;
}

function list(paths: string | readonly string[]): string {
  return `[${[paths].flat().map((path) => `'${path.replaceAll("'", "''")}'`)}]`;
}
