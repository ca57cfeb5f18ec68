import { describe, expect, test } from 'vitest';
import { Project } from '../../harness/project.ts';
import { upTo } from '../conformance-reads.ts';
import { configFor, delivered, exporting, SERVERS, seeded, series } from './fixture.ts';

const keyset = (key: string | string[], size = 1): object => ({ mode: 'chunked', chunk_by_key: key, chunk_size: size });
const byMonth = {
  partition_by: 'at',
  partition_granularity: 'month',
  destination: { type: 'local', path: 'partitions/{partition}' },
};

/** Each type's values, in the server's order. */
const keys: [type: string, ...literals: string[]][] = [
  ['bigint unsigned', '1', '9007199254740993', '18446744073709551614', '18446744073709551615'],
  ['float', '-1e-40', '0.1', '0.10000001', '16777216'],
  ['float(5,2)', '0.1', '0.2', '0.3', '999.99'],
  ['double', '-1.2345678901234568e-300', '0.1', '0.10000000000000002', '1e300'],
  ['year', '0', '1901', '2005', '2155'],
  ['bit(9)', '0', '9', '10', '511'],
  ['date', "'0000-00-00'", "'0001-01-01'", "'2024-02-29'", "'9999-12-31'"],
  ['datetime(6)', "'1000-01-01'", "'2024-01-01'", "'2024-01-01 00:00:00.000001'", "'9999-12-31 23:59:59.999999'"],
  ['timestamp(3)', "'1970-01-01 00:00:01'", "'2024-01-01'", "'2024-01-01 00:00:00.001'", "'2038-01-19 03:14:07'"],
  ['varchar(9) COLLATE utf8mb4_unicode_ci', "''", "'a\\\\''b'", "'B'", "'ç'"],
  ['varchar(9) COLLATE latin1_swedish_ci', "'a'", "'Z'", "'å'", "'Ä'"],
  ['varchar(9) COLLATE latin1_german1_ci', "'Ä'", "'b'", "'Ö'", "'z'"],
  ['char(9) COLLATE cp1251_general_ci', "'z'", "'а'", "'Б'", "'я'"],
  ['varchar(9) COLLATE utf16_bin', "'B'", "'a'", "'中'", "'😀'"],
  ['varbinary(9)', "X''", "X'00'", "X'0027'", "X'ff'"],
];

describe.each(SERVERS)('$name', ({ server }) => {
  test('R-21 every mode delivers each row once, zero dates and NULL keys included', async () => {
    const database = await seeded(
      server,
      `CREATE TABLE t (id int PRIMARY KEY, k int, y year, at timestamp(6) NULL, made datetime NOT NULL);
       INSERT INTO t SELECT n, NULLIF(n % 50, 0), IF(n % 9, 1950 + n % 99, 0), CASE n % 40 WHEN 0 THEN NULL WHEN 1 THEN 0
         ELSE TIMESTAMP'1970-01-01 00:00:01' + INTERVAL n DIV 3 DAY END, NOW() FROM ${series(200)}`,
    );
    const coalesce = { cursor_fallback_column: 'made', incremental_cursor_mode: 'coalesce' };
    const exports = {
      full: { parallel: 2 },
      incremental: { mode: 'incremental', cursor_column: 'at' },
      coalesce: { mode: 'incremental', cursor_column: 'at', ...coalesce },
      range: { mode: 'chunked', chunk_column: 'k', chunk_size: 20 },
      years: { mode: 'chunked', chunk_column: 'y', chunk_count: 30 },
      days: { mode: 'chunked', chunk_column: 'at', chunk_by_days: 30 },
      keyset: { ...keyset('id', 64), chunk_checkpoint: true },
      query: { query: 'SELECT "id" FROM t # all\n;', mode: 'chunked', chunk_column: 'id', chunk_count: 3 },
      window: { mode: 'time_window', time_column: 'made', days_window: 2 },
      partitions: byMonth,
    };
    const project = new Project(configFor(database.url, exports));
    await project.runOk();
    for (const name of Object.keys(exports)) expect.soft(await delivered(project, 'id', name), name).toEqual(upTo(200));
  });

  test('H-106 a key of any type pages, and resumes as a cursor, without a gap or a repeat', async () => {
    const insert = (first: number): string =>
      keys
        .map(
          ([, ...all], at) => `INSERT INTO t${at} VALUES (${first}, ${all[first - 1]}), (${first + 1}, ${all[first]})`,
        )
        .join(';');
    const tables = keys.map(([type], at) => `CREATE TABLE t${at} (id int, k ${type} NOT NULL PRIMARY KEY)`);
    const database = await seeded(server, `${tables.join(';')}; ${insert(1)}`);
    const exports = keys.map((_, at) => [`e${at}`, { table: `t${at}`, ...keyset('k'), keyset_incremental: true }]);
    const project = new Project(configFor(database.url, Object.fromEntries(exports)));
    await project.runOk();
    await database.query(insert(3));
    await project.runOk();
    for (const [at, [type]] of keys.entries()) {
      expect.soft(await delivered(project, 'id', `e${at}`), type).toEqual(upTo(4));
    }
  });

  test('R-19 unsigned keys above 2^53 are exact in a few range chunks', async () => {
    const ids = ['1', '9007199254740993', '18446744073709551615'];
    const database = await seeded(
      server,
      `CREATE TABLE t (id bigint unsigned PRIMARY KEY); INSERT INTO t VALUES (${ids.join('), (')})`,
    );
    const project = exporting(database, {
      mode: 'chunked',
      chunk_column: 'id',
      chunk_count: 4,
      chunk_checkpoint: true,
    });
    await project.runOk();
    expect(await delivered(project, 'id')).toEqual(ids);
  });

  test('the last day of the calendar falls into its partition', async () => {
    const database = await seeded(
      server,
      `CREATE TABLE t (id int, at datetime(6), KEY (at));
       INSERT INTO t VALUES (1, '9999-11-30'), (2, '9999-12-31 23:59:59.999999')`,
    );
    const project = exporting(database, byMonth);
    await project.runOk();
    expect(await delivered(project, 'id', 'partitions')).toEqual([1, 2]);
  });

  test('a zero date gives way to the fallback column', async () => {
    const database = await seeded(
      server,
      "CREATE TABLE t (id int, at datetime NOT NULL, made date); INSERT INTO t VALUES (1, '2024-01-01 10:00', NULL)",
    );
    const cursor = { cursor_column: 'at', cursor_fallback_column: 'made', incremental_cursor_mode: 'coalesce' };
    const project = exporting(database, { mode: 'incremental', ...cursor });
    await project.runOk();
    await database.query("INSERT INTO t VALUES (2, 0, '2024-01-02')");
    await project.runOk();
    expect(await delivered(project)).toEqual([1, 2]);
  });

  test('H-103 a key that is declared uuid pages in its own type', async () => {
    const database = await seeded(
      server,
      `CREATE TABLE t (id int, k binary(16) PRIMARY KEY);
       INSERT INTO t SELECT n, UNHEX(LEFT(SHA2(n, 256), 32)) FROM ${series(9)}`,
    );
    const project = exporting(database, { ...keyset('k', 4), columns: { k: 'uuid' } });
    await project.runOk();
    expect(await delivered(project, 'id || typeof(k)')).toEqual(upTo(9).map((id) => `${id}UUID`));
  });

  test('an ENUM or a SET is refused as a key, and never chosen as one', async () => {
    const database = await seeded(
      server,
      `CREATE TABLE t (id int, k enum('z','a'), s set('z','a'), PRIMARY KEY (k, id));
       INSERT INTO t SELECT n, 1 + n % 2, 1 FROM ${series(3000)}; ANALYZE TABLE t`,
    );
    const exports = {
      key: keyset(['k', 'id']),
      cursor: { mode: 'incremental', cursor_column: 's' },
      out: { parallel: 2 },
    };
    const project = new Project(configFor(database.url, exports));
    const { code, stderr } = await project.run();
    expect(code).toBe(1);
    for (const column of ['k', 's']) expect(stderr).toMatch(new RegExp(`'${column}'.*no order`));
    expect(await delivered(project)).toEqual(upTo(3000));
  });

  test('a zero date in a NOT NULL column is refused as the start of a calendar', async () => {
    const database = await seeded(
      server,
      "CREATE TABLE t (id int, at date NOT NULL); INSERT INTO t VALUES (1, 0), (2, '2024-01-01')",
    );
    const outcome = await exporting(database, byMonth).run();
    expect(outcome).toMatchObject({ code: 5, stderr: expect.stringContaining('RIVET_SOURCE_PROBE_UNREADABLE') });
  });
});
