import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { upTo } from '../harness/delivered.ts';
import { Random } from '../harness/random.ts';
import { onStandby } from '../stand/standby.ts';
import { expectError, incremental, keyset, Scene } from './scene.ts';

const stamped = 'CREATE TABLE t (id int PRIMARY KEY, at timestamptz DEFAULT now(), n bigserial UNIQUE)';
const byStamp = { ...incremental, cursor_column: 'at', settle: 'auto' };
const bySequence = { ...keyset, chunk_by_key: 'n', keyset_incremental: true, settle: 'auto' };
const add = (id: number): string => `INSERT INTO t (id) VALUES (${id})`;

describe('settle: auto', () => {
  test.for([
    ['has written', [add(1)], ['COMMIT']],
    ['is yet to write', ['SELECT 1'], [add(1), 'COMMIT']],
    ['is prepared', [add(1), "PREPARE TRANSACTION 'late'"], ["COMMIT PREPARED 'late'"]],
  ] as const)('R-13: loses no row of an open transaction that %s', async ([, first, later]) => {
    const scene = await Scene.of(byStamp, stamped);
    const late = await scene.db.connect();
    for (const sql of ['BEGIN', ...first]) await late.query(sql);
    await scene.db.query(add(2));
    expect((await scene.delivers([])).stderr).toMatch(/WARN.*held back.*(pid \d+|late)/);
    for (const sql of later) await late.query(sql);
    await scene.delivers([1, 2]);
    await late.end();
  });

  test('advances by the stored bound when some transaction is always open', async () => {
    const scene = await Scene.of(bySequence, stamped);
    const [first, second] = [await scene.db.connect(), await scene.db.connect()];
    await first.query(`BEGIN; ${add(1)}`);
    await scene.db.query(add(2));
    await scene.delivers([]);
    await second.query(`BEGIN; ${add(3)}`);
    await scene.db.query(add(4));
    await first.query('COMMIT');
    await scene.delivers([1, 2]);
    await second.query('COMMIT');
    await scene.delivers([1, 2, 3, 4]);
    await Promise.all([first.end(), second.end()]);
  });

  test('holds back today on a date cursor', async () => {
    const sql =
      'CREATE TABLE t (id int, at date DEFAULT current_date); INSERT INTO t VALUES (1, current_date - 2), (2, DEFAULT)';
    await (await Scene.of(byStamp, sql)).delivers([1]);
  });

  test.for([byStamp, bySequence])('delivers every row once under concurrent writers ($mode)', async (settings) => {
    const scene = await Scene.of(settings, stamped);
    let written = 0;
    let writing = true;
    const writers = upTo(4).map(async (writer) => {
      const [session, random] = [await scene.db.connect(), new Random(`writer ${writer}`)];
      while (writing) {
        await session.query('BEGIN');
        for (let left = random.int(1, 3); left > 0; left--) {
          await sleep(random.int(0, writer === 1 ? 500 : 10));
          await session.query(add(++written));
        }
        await session.query('COMMIT');
      }
      await session.end();
    });
    for (let runs = 0; runs < 5; runs++) await scene.runOk();
    expect((await scene.ids()).length).toBeGreaterThan(0);
    writing = false;
    await Promise.all(writers);
    await scene.delivers(upTo(written));
  });

  test.for(['CACHE 20', 'CYCLE'])('is refused on a sequence with %s, naming settle.after', async (option) => {
    const scene = await Scene.of(bySequence, `${stamped}; ALTER SEQUENCE t_n_seq ${option}`);
    expect(await scene.refuses(1, 'CONFIG_SOURCE_OPTION_UNSUPPORTED')).toContain('settle.after');
  });

  test('is refused on a replica, naming settle.after', async () => {
    const scene = await Scene.of(byStamp, stamped);
    scene.connectTo((await onStandby(scene.db)).url);
    expect(expectError(await scene.run(), 1, 'CONFIG_SOURCE_OPTION_UNSUPPORTED')).toContain('settle.after');
  });
});

describe('settle.after', () => {
  const aged = `${stamped}; INSERT INTO t VALUES (1, now() - interval '3 h'), (2, now()), (3, now() - interval '2 h')`;

  test.for([
    ['the cursor', { cursor_column: 'at', settle: { after: '1h' } }, [1, 3], "at = now() - interval '90 min'"],
    ['another column', { settle: { after: '1h', column: 'at' } }, [1], "at = now() - interval '4 h'"],
  ] as const)('holds back young rows, and those above them, by %s', async ([, settings, first, aging]) => {
    const scene = await Scene.of({ ...incremental, ...settings }, aged);
    await scene.delivers(first);
    await scene.db.query(`UPDATE t SET ${aging} WHERE id = 2`);
    await scene.delivers([1, 2, 3]);
  });

  test('needs a date or timestamp', async () => {
    const scene = await Scene.of({ ...incremental, settle: { after: '1h' } }, aged);
    await scene.refuses(1, 'CONFIG_SETTLE_COLUMN_NOT_TEMPORAL');
  });
});
