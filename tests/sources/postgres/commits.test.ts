import { describe, expect, test } from 'vitest';
import type { CommitWatch } from '../../../src/sources/source.ts';
import { type PostgresDatabase, postgresDatabase, SCRAM_ROLE } from '../../stand/postgres.ts';
import { onStandby } from '../../stand/standby.ts';
import { allOf, table } from '../conformance-reads.ts';
import { seeded, sessionOf, sourceAt } from './fixture.ts';

/** As a role that may read tables, and nothing of other sessions. */
function asReader({ url }: PostgresDatabase): { url: string } {
  return { url: url.replace('postgres@', `${SCRAM_ROLE.user}:${SCRAM_ROLE.password}@`) };
}

async function watchOf(database: PostgresDatabase): Promise<CommitWatch> {
  return (await sourceAt(asReader(database))).commits as CommitWatch;
}

async function tickOf(database: PostgresDatabase, column: string): Promise<string | undefined> {
  const source = await sourceAt(asReader(database));
  return source.commits?.currentTick((await allOf(source, table('t'))).shape, { column });
}

describe('open transactions', () => {
  test('R-13 one that has not written yet counts until it ends; other databases and our own reads do not', async () => {
    const database = await postgresDatabase();
    const [watch, writer] = [await watchOf(database), await sessionOf(database)];
    await (await sessionOf(await postgresDatabase())).query('BEGIN');
    await (await sourceAt(database)).holdSnapshot();
    await writer.query("SET application_name = 'billing'");
    await writer.query('BEGIN');
    const listed = await watch.openTransactions();
    expect(listed).toEqual([{ id: expect.any(String), description: expect.stringMatching(/pid \d+ .*billing/) }]);
    expect(await watch.stillOpen(listed)).toEqual(listed);
    await writer.query('COMMIT; BEGIN');
    expect(await watch.stillOpen(listed)).toEqual([]);
  });

  test('one that is prepared between two looks is still open', async () => {
    const database = await seeded('CREATE TABLE t (id int)');
    const [watch, writer] = [await watchOf(database), await sessionOf(database)];
    await writer.query('BEGIN; INSERT INTO t VALUES (1)');
    const listed = await watch.openTransactions();
    await writer.query(`PREPARE TRANSACTION '${database.name}'`);
    const prepared = await watch.stillOpen(listed);
    expect(prepared).toEqual([{ id: expect.any(String), description: expect.stringContaining(database.name) }]);
    expect([await watch.stillOpen(prepared), await watch.openTransactions()]).toEqual([prepared, prepared]);
    await writer.query(`COMMIT PREPARED '${database.name}'`);
    expect([await watch.stillOpen(listed), await watch.stillOpen(prepared)]).toEqual([[], []]);
  });
});

describe('the current tick', () => {
  const columns = {
    zoned: 'timestamptz DEFAULT now()',
    rounded: 'timestamptz(0) DEFAULT now()',
    truncated: "timestamptz DEFAULT date_trunc('hour', now())",
    local: 'timestamp DEFAULT now()',
    utc: "timestamp(0) DEFAULT (now() AT TIME ZONE 'utc')",
    day: 'date DEFAULT current_date',
  };

  test.each(['UTC', 'Pacific/Kiritimati', 'Pacific/Pago_Pago'])(
    'lies between the rows around it, in %s',
    async (zone) => {
      const database = await seeded(`CREATE TABLE t (${Object.entries(columns).map((column) => column.join(' '))})`);
      await database.query(`ALTER DATABASE ${database.name} SET TimeZone = '${zone}'`);
      for (const column of Object.keys(columns)) {
        await database.query('TRUNCATE t; INSERT INTO t DEFAULT VALUES');
        const tick = await tickOf(database, column);
        await database.query('INSERT INTO t DEFAULT VALUES');
        const check = `SET TimeZone = 'UTC'; SELECT '${tick}' BETWEEN min(${column}) AND max(${column}) AS between FROM t`;
        expect(await database.query(check), `${column} ${tick}`).toEqual([{ between: true }]);
      }
    },
  );

  test("follows the writers' zone when our role's is ahead of it", async () => {
    const database = await seeded('CREATE TABLE t (at timestamp)');
    await database.query(`ALTER ROLE ${SCRAM_ROLE.user} IN DATABASE ${database.name} SET TimeZone = 'Asia/Tokyo'`);
    await database.query(`ALTER ROLE postgres IN DATABASE ${database.name} SET TimeZone = 'Pacific/Pago_Pago'`);
    const tick = await tickOf(database, 'at');
    const check = `SELECT localtimestamp - '${tick}' BETWEEN '0' AND '10 min' AS recent`;
    expect(await database.query(check)).toEqual([{ recent: true }]);
  });

  test('a plain sequence has none, and whatever cannot promise an order is refused', async () => {
    const database = await seeded(`CREATE SEQUENCE s; CREATE TABLE t (
      serial bigserial, identity int GENERATED ALWAYS AS IDENTITY, cached int GENERATED ALWAYS AS IDENTITY (CACHE 20),
      cycling int GENERATED ALWAYS AS IDENTITY (CYCLE), falling int GENERATED ALWAYS AS IDENTITY (INCREMENT -1),
      scrambled int DEFAULT nextval('s') * 7919 % 1000, plain int)`);
    expect([await tickOf(database, 'serial'), await tickOf(database, 'identity')]).toEqual([undefined, undefined]);
    const refusals = {
      cached: 'caches 20',
      cycling: 'cycles',
      falling: 'descends',
      scrambled: 'is not',
      plain: 'is not',
    };
    for (const [column, reason] of Object.entries(refusals)) {
      await expect(tickOf(database, column)).rejects.toMatchObject({
        code: 'RIVET_CONFIG_SOURCE_OPTION_UNSUPPORTED',
        message: expect.stringMatching(new RegExp(`"${column}".*${reason}.*settle\\.after`)),
      });
    }
  });

  test('a replica is refused', async () => {
    const replica = await onStandby(await seeded('CREATE TABLE t (at timestamptz DEFAULT now())'));
    await expect(tickOf(replica, 'at')).rejects.toThrow(/replica.*settle\.after/);
  });
});
