import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import type { Batch } from '../../../src/columns/column.ts';
import type { Condition, Source } from '../../../src/sources/source.ts';
import { TcpProxy } from '../../harness/proxy.ts';
import { databaseAt, mysql } from '../../stand/mysql.ts';
import { freePort } from '../../stand/server.ts';
import { allOf, query, sink, table } from '../conformance-reads.ts';
import {
  csvRows,
  exporting,
  openAt,
  PATIENTLY,
  readQuery,
  running,
  SERVERS,
  seeded,
  series,
  sessionOf,
} from './fixture.ts';

const ONE_ROW = 'CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)';
const LARGE = `SELECT n, REPEAT('x', 400) AS pad FROM ${series(100_000)}`;

describe.each(SERVERS)('$name', ({ server }) => {
  test.each([
    ['require', '127.0.0.1', undefined, 0],
    ['verify-ca', '127.0.0.1', 'caFile', 0],
    ['verify-ca', 'localhost', 'otherCaFile', 1],
    ['verify-full', 'localhost', 'caFile', 0],
    ['verify-full', '127.0.0.1', 'caFile', 1],
    ['disable', 'localhost', undefined, 1],
  ] as const)('TLS %s to %s with %s exits %i for a user who must use TLS', async (mode, host, ca, exit) => {
    const database = await seeded(server, ONE_ROW);
    const user = database.name;
    await database.query(`CREATE USER ${user} IDENTIFIED BY 'p@ss' REQUIRE SSL; GRANT SELECT ON t TO ${user}`);
    const url = `mysql://${user}:p%40ss@${host}:${database.port}/${database.name}`;
    const { code, stderr } = await exporting({ url }, {}, { tls: { mode, ca_file: ca && (await server())[ca] } }).run();
    expect([code, stderr.includes('RIVET_SOURCE_CONNECT_FAILED')]).toEqual([exit, exit === 1]);
  });

  test('a password login works without TLS, over TCP and over the socket, and a wrong one is final', async () => {
    const database = await seeded(server, ONE_ROW);
    const user = database.name;
    await database.query(`CREATE USER ${user} IDENTIFIED BY 'right'; GRANT SELECT ON t TO ${user}`);
    const url = database.url.replace('root', `${user}:right`);
    await readQuery(await openAt(url), 'SELECT * FROM t');
    await readQuery(
      await openAt(`mysql://${user}:right@localhost:1/${user}?socket=${(await server()).socket}`),
      'SELECT * FROM t',
    );
    const failure = { code: 'RIVET_SOURCE_CONNECT_FAILED', transient: undefined };
    await expect(openAt(url.replace('right', 'wrong'))).rejects.toMatchObject(failure);
  });

  test("the session is pinned, keeps the query's syntax, and cannot write", async () => {
    const database = await seeded(
      server,
      `${ONE_ROW}; CREATE FUNCTION wipe() RETURNS int DETERMINISTIC BEGIN DELETE FROM t; RETURN 1; END`,
    );
    const query = 'SELECT @@time_zone AS "zone", @@sql_mode AS mode, @@autocommit + 0 AS autocommit';
    const project = exporting(database, { query, format: 'csv' });
    await project.runOk();
    expect(await csvRows(project)).toEqual([
      { zone: '+00:00', mode: 'ANSI_QUOTES,ONLY_FULL_GROUP_BY', autocommit: '1' },
    ]);
    await expect(readQuery(await openAt(database.url), 'SELECT wipe() AS w')).rejects.toThrow(/READ ONLY/);
    expect(await database.query('SELECT id FROM t')).toEqual([{ id: 1 }]);
  });

  test.each(['disabled', 'required'])(
    'with TLS %s, back-pressure holds the server past its net_write_timeout',
    async (tls) => {
      const database = await seeded(server, ONE_ROW);
      const proxy = await TcpProxy.to(database.port);
      let [rows, bytesWhileHeld] = [0, 0];
      const hold = async (): Promise<void> => {
        await sleep(2500);
        bytesWhileHeld = proxy.bytesToClient;
      };
      await readQuery(await openAt(`${databaseAt(proxy.port, database.name).url}?ssl-mode=${tls}`), LARGE, (batch) => {
        rows += batch.rows;
        return rows === batch.rows ? hold() : undefined;
      });
      expect([rows, bytesWhileHeld < proxy.bytesToClient / 2]).toEqual([100_000, true]);
      await proxy.close();
    },
  );

  test.each([
    ['KILL QUERY', undefined],
    ['KILL', 'connection'],
  ])('%s in mid-stream fails the read', async (kill, transient) => {
    const database = await seeded(server, ONE_ROW);
    let killed: Promise<void> | undefined;
    const killReader = async (): Promise<void> =>
      void (await database.query(`${kill} ${await running(database, '/* rivet %')}`));
    const reading = readQuery(await openAt(database.url), LARGE, () => (killed ??= killReader()));
    await expect(reading).rejects.toMatchObject({ code: 'RIVET_SOURCE_QUERY_FAILED', transient });
  });

  test('close ends the statement on the server', async () => {
    const database = await seeded(server, ONE_ROW);
    const source = await openAt(database.url);
    const reading = readQuery(source, 'SELECT BENCHMARK(1e11, SHA2(id, 512)) AS b FROM t').catch((error) => error);
    const busy = async (): Promise<string[]> => [
      ...(await running(database, '/* rivet %BENCHMARK%', 'executing')),
      ...(await running(database, '/* rivet %BENCHMARK%', 'Sending data')),
    ];
    await expect.poll(busy, PATIENTLY).toHaveLength(1);
    await source.close();
    expect(await reading).toBeInstanceOf(Error);
    await expect.poll(busy, PATIENTLY).toEqual([]);
  });

  test('a lock timeout is transient, and a statement timeout is not', async () => {
    const database = await seeded(server, ONE_ROW);
    await (await sessionOf(database)).query('LOCK TABLES t WRITE');
    const slow = `SELECT n FROM ${series(100)} WHERE SLEEP(n / 10) = 0`;
    const failures = await Promise.allSettled([
      readQuery(await openAt(database.url, { lockTimeoutS: 1 }), 'SELECT * FROM t'),
      readQuery(await openAt(database.url, { statementTimeoutS: 1 }), slow),
    ]);
    expect(failures).toMatchObject([
      { reason: { code: 'RIVET_SOURCE_QUERY_FAILED', transient: 'lock' } },
      { reason: { code: 'RIVET_SOURCE_STATEMENT_TIMEOUT', transient: undefined } },
    ]);
  });

  test("a user's connection limit is a matter of capacity", async () => {
    const database = await seeded(server, ONE_ROW);
    const user = database.name;
    await database.query(`CREATE USER ${user} WITH MAX_USER_CONNECTIONS 1; GRANT SELECT ON t TO ${user}`);
    await openAt(database.url.replace('root', user));
    await expect(openAt(database.url.replace('root', user))).rejects.toMatchObject({ transient: 'capacity' });
  });

  test('a page of a composite key reads that page alone', async () => {
    const database = await seeded(
      server,
      `CREATE TABLE t (a varchar(9) CHARACTER SET latin1, b datetime(6), c binary(4), PRIMARY KEY (a, b, c));
       INSERT INTO t SELECT n % 2, '2024-01-01' + INTERVAL n % 5 DAY, LPAD(n, 4, '0') FROM ${series(5000)}; ANALYZE TABLE t`,
    );
    const source = await openAt(database.url);
    const shape = await source.describe(table('t'), []);
    const terms = ['a', 'b', 'c'].map((column) => ({ column }));
    const last = (await source.edge({ shape, where: [] }, terms, 'lowest', 3700)) ?? [];
    const before = await handlerReads(source);
    const after: Condition = { kind: 'compare', terms, op: '>', key: last };
    const end = (await source.edge({ shape, where: [after] }, terms, 'lowest', 9)) ?? [];
    let rows = 0;
    const write = (batch: Batch): undefined => {
      rows += batch.rows;
    };
    const where: Condition[] = [after, { kind: 'compare', terms, op: '<=', key: end }];
    await source.read({ shape, where }, terms, sink({ write }));
    expect(rows).toBe(10);
    expect((await handlerReads(source)) - before).toBeLessThan(50);
  });

  test('describing and estimating run no part of a query', async () => {
    const database = await seeded(
      server,
      `${ONE_ROW}; CREATE FUNCTION fails(n int) RETURNS text DETERMINISTIC BEGIN SIGNAL SQLSTATE '45000'; RETURN ''; END`,
    );
    const source = await openAt(database.url);
    for (const sql of [
      'SELECT fails(MAX(id)) AS f FROM t',
      'SELECT * FROM (SELECT fails(COUNT(*)) AS f FROM t) counted',
      "SELECT 'a' AS f FROM t WHERE id = (SELECT MAX(fails(id)) FROM t)",
    ]) {
      expect(await source.estimate(await allOf(source, query(sql))), sql).toEqual({});
    }
  });

  test('statistics give the estimate, the pressure can be read, and MyISAM holds no snapshot', async () => {
    const database = await seeded(
      server,
      `CREATE TABLE t (id int NOT NULL, pad binary(95) NOT NULL) ENGINE = MyISAM; INSERT INTO t SELECT n, '' FROM ${series(700)}`,
    );
    const source = await openAt(database.url);
    expect(await source.estimate(await allOf(source, table('t')))).toEqual({ rows: 700, rowBytes: 100 });
    expect(await source.pressure()).toBeGreaterThanOrEqual(0);
    expect(await source.holdSnapshot()).toEqual({ held: false });
  });

  test('H-108 temporary tables that another session spills to disk are no pressure', async () => {
    const database = await seeded(server, `CREATE TABLE t AS SELECT n, REPEAT('x', 200) AS pad FROM ${series(100)}`);
    const [source, other] = [await openAt(database.url), await sessionOf(database)];
    const counted = async (pattern: string): Promise<number> => {
      const [rows] = await other.query(`SHOW ${pattern}`);
      return (rows as { Value: string }[]).reduce((sum, { Value }) => sum + Number(Value), 0);
    };
    await other.query('SET big_tables = ON');
    await other.query('SELECT pad, COUNT(*) FROM t GROUP BY pad');
    expect(await counted("SESSION STATUS LIKE 'Created_tmp_disk_tables'")).toBeGreaterThan(0);
    // Other tests share the server and may cause true waits, so the pressure need not stand still.
    const waits = "GLOBAL STATUS WHERE Variable_name IN ('Innodb_log_waits', 'Innodb_buffer_pool_wait_free')";
    expect(await source.pressure()).toBeLessThanOrEqual(await counted(waits));
  });

  test('a column that is retyped after it was described stops the read', async () => {
    const database = await seeded(server, 'CREATE TABLE t (at datetime)');
    const source = await openAt(database.url);
    const all = await allOf(source, table('t'));
    await database.query('ALTER TABLE t MODIFY at timestamp');
    await expect(source.read(all, [], sink())).rejects.toMatchObject({
      code: 'RIVET_SOURCE_COLUMNS_CHANGED_UNDER_READ',
    });
  });

  test('H-107 a primary key is listed whole, and a key that cannot be walked is not', async () => {
    const wide = Array.from({ length: 16 }, (_, at) => `${'é'.repeat(60)}${at}`);
    const database = await seeded(
      server,
      `CREATE TABLE t (${wide.map((name) => `${name} int`)}, PRIMARY KEY (${wide}), z int NOT NULL UNIQUE,
         b int NOT NULL UNIQUE, nullable int UNIQUE, prefixed varchar(9) NOT NULL, UNIQUE (prefixed(3)))`,
    );
    expect((await (await openAt(database.url)).describe(table('t'), [])).keys).toEqual([
      { columns: wide, primary: true },
      { columns: ['b'], primary: false },
      { columns: ['z'], primary: false },
    ]);
  });
});

/** How many rows this connection has taken from an index by walking it. */
async function handlerReads(source: Source): Promise<number> {
  const status = (schema: string): string =>
    `SELECT CAST(variable_value AS UNSIGNED) AS n FROM ${schema}.session_status WHERE variable_name = 'Handler_read_next'`;
  let reads = 0;
  const write = ({ columns }: Batch): undefined => {
    reads = columns[0]?.view.getUint32(0, true) ?? Number.NaN;
  };
  await readQuery(source, status('information_schema'), write).catch(() =>
    readQuery(source, status('performance_schema'), write),
  );
  return reads;
}

test('the session names itself', async () => {
  const database = await seeded(mysql, ONE_ROW);
  await openAt(database.url);
  const names = await database.query(
    `SELECT attr_value AS name FROM performance_schema.session_connect_attrs JOIN performance_schema.threads
     USING (processlist_id) WHERE attr_name = 'program_name' AND processlist_db = DATABASE()`,
  );
  expect(names).toEqual([{ name: 'rivet' }]);
});

test('a refused connection is unreachable', async () => {
  await expect(openAt(`mysql://root@127.0.0.1:${await freePort()}/none`)).rejects.toMatchObject({
    code: 'RIVET_SOURCE_CONNECT_FAILED',
    transient: 'unreachable',
  });
});
