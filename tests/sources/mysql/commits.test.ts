import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import type { CommitWatch, OpenTransaction } from '../../../src/sources/source.ts';
import { FULL, Random } from '../../harness/random.ts';
import { mariadb } from '../../stand/mariadb.ts';
import { type MysqlDatabase, mysql } from '../../stand/mysql.ts';
import { table } from '../conformance-reads.ts';
import { delivered, exporting, MYSQL_SERVERS, openAt, PATIENTLY, running, seeded, sessionOf } from './fixture.ts';

const SCHEMA = `CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, k int, local datetime DEFAULT NOW(),
  at timestamp NOT NULL DEFAULT NOW(), KEY (at))`;
const settled = (column: string): object => ({ mode: 'incremental', cursor_column: column, settle: 'auto' });

async function watchOf(database: MysqlDatabase): Promise<CommitWatch> {
  return (await openAt(database.url)).commits as CommitWatch;
}

async function workOf(watch: CommitWatch, session: { threadId: number }): Promise<OpenTransaction[]> {
  const open = await watch.openTransactions();
  return open.filter(({ description }) => description.startsWith(`connection ${session.threadId} `));
}

describe.each(MYSQL_SERVERS)('$name', ({ server }) => {
  test('a statement that waits for a lock stays open through its transaction, and no longer', async () => {
    const database = await seeded(server, SCHEMA);
    const [watch, locker, writer] = await Promise.all([watchOf(database), sessionOf(database), sessionOf(database)]);
    await locker.query('LOCK TABLES t WRITE');
    await writer.query('SET autocommit = 0');
    const insert = writer.query('INSERT INTO t VALUES ()');
    await expect.poll(() => running(database, 'INSERT%', '%metadata lock'), PATIENTLY).toHaveLength(1);
    const listed = await workOf(watch, writer);
    expect(listed).toHaveLength(1);
    await Promise.all([locker.query('UNLOCK TABLES'), insert]);
    expect(await (await watchOf(database)).stillOpen(listed)).toEqual(listed);
    await writer.query('COMMIT; INSERT INTO t VALUES ()');
    expect(await watch.stillOpen(listed)).toEqual([]);
  });

  test.each([
    ['BEGIN', 1],
    ['START TRANSACTION READ ONLY', 0],
  ])('%s counts as %i open transactions before any write', async (begin, count) => {
    const database = await seeded(server, SCHEMA);
    const [watch, session] = await Promise.all([watchOf(database), sessionOf(database)]);
    await session.query(`${begin}; SELECT 1`);
    expect(await workOf(watch, session)).toHaveLength(count);
  });

  test.each(["'text', 'branch'", "X'00ab'"])('XA transaction %s stays open while it is prepared', async (xid) => {
    const database = await seeded(server, SCHEMA);
    const [watch, writer] = await Promise.all([watchOf(database), sessionOf(database)]);
    await writer.query(`XA START ${xid}; INSERT INTO t VALUES ()`);
    const listed = await workOf(watch, writer);
    await writer.query(`XA END ${xid}; XA PREPARE ${xid}`);
    const whilePrepared = await watch.stillOpen(listed);
    await database.query(`XA COMMIT ${xid}`);
    expect([whilePrepared.length, await watch.stillOpen(listed)]).toEqual([1, []]);
  });

  test('the tick of a fine column is a whole second, as NOW() is', async () => {
    const source = await openAt((await seeded(server, 'CREATE TABLE t (at timestamp(6))')).url);
    const tick = await source.commits?.currentTick(await source.describe(table('t'), []), { column: 'at' });
    expect(tick).toMatch(/\.000000$/);
  });

  test.each(FULL ? ['id', 'at', 'local'] : ['id', 'local'])(
    'settle: auto on %s delivers each row once under slow writers',
    async (column) => {
      const database = await seeded(server, SCHEMA);
      const project = exporting(database, settled(column));
      let writing = true;
      const writers = [0, 1, 2].map(async (writer) => {
        const [session, random] = [await sessionOf(database), new Random(`${column} ${writer}`)];
        await session.query('SET time_zone = DEFAULT');
        while (writing) {
          await session.query('BEGIN; INSERT INTO t VALUES ()');
          await sleep(random.int(0, 10 + 600 * writer));
          await session.query(random.int(0, 9) ? 'COMMIT' : 'ROLLBACK');
        }
      });
      for (let run = 0; run < 4; run++) await project.runOk();
      writing = false;
      await Promise.all(writers);
      const ids = (await database.query('SELECT id FROM t ORDER BY id')).map(({ id }) => id);
      const caughtUp = (): Promise<unknown[]> => project.runOk().then(() => delivered(project));
      await expect.poll(caughtUp, PATIENTLY).toEqual(ids);
    },
  );
});

const refusal = (reason: string): object => ({
  code: 1,
  stderr: expect.stringMatching(new RegExp(`OPTION_UNSUPPORTED.*${reason}.*settle\\.after`)),
});

test.each([
  ['MariaDB', mariadb, 'at', 'MariaDB'],
  ['an integer that the server does not assign', mysql, 'k', 'AUTO_INCREMENT'],
])('settle: auto is refused on %s', async (_, server, column, reason) => {
  expect(await exporting(await seeded(server, SCHEMA), settled(column)).run()).toMatchObject(refusal(reason));
});

test('settle: auto is refused until the user has both privileges', async () => {
  const database = await seeded(mysql, `${SCHEMA}; INSERT INTO t VALUES ()`);
  const user = database.name;
  await database.query(`CREATE USER ${user}; GRANT SELECT ON t TO ${user}`);
  const project = exporting({ url: database.url.replace('root', user) }, settled('id'));
  for (const grant of ['SELECT ON performance_schema.*', 'XA_RECOVER_ADMIN ON *.*']) {
    expect(await project.run()).toMatchObject(refusal('XA_RECOVER_ADMIN'));
    await database.query(`GRANT ${grant} TO ${user}`);
  }
  await project.runOk();
});
