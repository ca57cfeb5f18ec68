import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { crashAt, pauseAt } from '../crash/faulty-build.ts';
import { expectDelivered, upTo } from '../harness/delivered.ts';
import { postgresDatabase } from '../stand/postgres.ts';
import { expectError, incremental, keyset, range, Scene, thirtyRows, until } from './scene.ts';

test('H-056: a live run keeps out every other writer of its export, and nobody else', async () => {
  const scene = await Scene.of();
  scene.replace(range, { name: 'other' });
  const live = await pauseAt(scene, '^publish', 2);
  const [{ run_id }] = await scene.stateJson('runs', '--running');
  const before = scene.files('out');
  expectError(await scene.run(['-e', 't']), 2, 'STATE_RUN_IN_PROGRESS');
  for (const command of [
    ['reset', '-e', 't'],
    ['reset-chunks', '-e', 't'],
    ['finish-run', '--run-id', run_id],
  ]) {
    expectError(await scene.state(...command), 2, 'STATE_RUN_IN_PROGRESS');
  }
  await scene.runOk(['-e', 'other']);
  expect(scene.files('out')).toEqual(before);
  expect((await live.wake()).code).toBe(0);
  await expectDelivered(scene.path('out'), upTo(30));
});

describe.for([incremental, { ...keyset, keyset_incremental: true }])(
  'a $mode writer that is paused past its lease',
  (settings) => {
    test.for([
      ['its opening record', '^create', 1],
      ['a part', '^publish', settings === incremental ? 1 : 2],
      ['its commit', '^create', 2],
    ] as const)('cannot commit over its successor when it wakes at %s', async ([, pattern, nth]) => {
      const scene = await Scene.of(settings);
      const env = { RIVET_STATE_URL: (await postgresDatabase()).url, RIVET_STATE_LEASE_TTL_S: '2' };
      const paused = await pauseAt(scene, pattern, nth, { env });
      await scene.insert(31);
      await until(async () => (await scene.run([], { env })).code === 0);
      const manifest = scene.manifest();

      const woken = await paused.wake();
      expect(woken.code, woken.stderr).not.toBe(0);
      await expectDelivered(scene.path('out'), upTo(31));
      expect([scene.manifest(), scene.exists('out/_SUCCESS')]).toEqual([manifest, true]);
      await scene.insert(32);
      await scene.delivers(upTo(32), [], { env });
    });
  },
);

test('two machines that share no state cannot both commit', async () => {
  const scene = await Scene.of();
  const settings = { ...incremental, destination: { type: 'local', path: scene.path('out') } };
  const paused = await pauseAt(scene.replace(settings), '^create', 2);
  await new Scene(scene.db, settings).runOk();
  expectError(await paused.wake(), 2, 'STATE_LEASE_LOST');
  await scene.delivers(upTo(30));
});

describe('two sources with one export name and one state', () => {
  async function twins(): Promise<{ scene: Scene; first: string; second: string }> {
    const [scene, other] = [await Scene.of(incremental), await postgresDatabase()];
    await other.query(`${thirtyRows} UPDATE t SET id = id + 30`);
    return { scene, first: scene.db.url, second: other.url };
  }

  test('H-083: run side by side, in one prefix, each with its own cursor', async () => {
    const { scene, first, second } = await twins();
    const paused = await pauseAt(scene, '^create', 2);
    await scene.connectTo(second).runOk();
    expect((await paused.wake()).code).toBe(0);
    expect([await scene.cursor(), await scene.connectTo(first).cursor()]).toEqual(['60', '30']);
    scene.loseState();
    await scene.delivers(upTo(60));
    await scene.connectTo(second).delivers(upTo(60));
  });

  test('H-083: close only their own dead runs', async () => {
    const { scene, second } = await twins();
    await crashAt(scene, '^publish');
    await scene.connectTo(second).runOk();
    const [dead] = await scene.stateJson('runs', '--running');
    expect((await scene.state('finish-run', '--run-id', dead.run_id)).code).toBe(0);
    expect(await scene.stateJson('runs', '--running')).toEqual([]);
    expectError(await scene.state('finish-run', '--run-id', 'none'), 1, 'CLI_RUN_ID_UNKNOWN');
  });

  test('H-084: are reset one at a time, and not at all without a URL', async () => {
    const { scene, first, second } = await twins();
    await scene.runOk();
    await scene.connectTo(second).runOk();
    await scene.state('reset', '-e', 't');
    scene.source = { type: 'postgres', url_env: 'UNSET' };
    expectError(await scene.edit({}).state('reset', '-e', 't'), 1, 'CONFIG_SECRET_UNSET');
    expect(await scene.stateJson('show')).toMatchObject([{ last_cursor_value: '30' }]);
    scene.source = { type: 'postgres' };
    await scene.connectTo(first).delivers(upTo(60));
  });
});

test('H-100: a successor outranks a crashed run whose clock was ahead', async () => {
  const scene = await Scene.of(range);
  const env = { RIVET_STATE_URL: (await postgresDatabase()).url };
  const ahead = scene.write(
    'ahead.cjs',
    'const Real = Date; globalThis.Date = class extends Real { constructor(...a) { super(...(a.length ? a : [Real.now() + 36e5])); } };',
  );
  await crashAt(scene, '^publish', 2, { env, nodeArgs: ['--require', ahead] });
  await scene.delivers(upTo(30), [], { env });
  expectError(await scene.run(['--resume'], { env }), 5, 'DEST_ALREADY_COMPLETE');
});

describe.for(['SIGINT', 'SIGTERM'] as const)('%s', (signal) => {
  const slow = {
    ...range,
    chunk_checkpoint: false,
    query: 'SELECT id, nap(CASE WHEN id > 10 THEN ${SLEEP} ELSE 0 END) FROM t',
  };

  test.for([
    { parallel: 1, flags: [] },
    { parallel: 2, flags: [signal === 'SIGINT' ? '--parallel-exports' : '--parallel-export-processes'] },
  ])('cancels the query and stops cleanly (%o)', async ({ parallel, flags }) => {
    // STABLE, so that the probes of `id` need not call it.
    const nap =
      'CREATE FUNCTION nap(s int) RETURNS int STABLE LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(s); RETURN s; END $$';
    const scene = await Scene.of({}, thirtyRows + nap);
    scene.replace({ ...slow, parallel }, { name: 'quick' });
    const sleeping = () =>
      scene.db.query("SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'");
    const running = scene.spawn(['run', '-c', 'rivet.yaml', '-p', 'SLEEP=600', ...flags]);
    await until(async () => (await sleeping()).length === parallel);
    running.child.kill(signal);
    expectError(await running.ended, 2, 'RUN_INTERRUPTED');
    for (let tries = 0; tries < 100 && (await sleeping()).length > 0; tries++) await sleep(50);
    expect(await sleeping()).toEqual([]);
    await expectDelivered(scene.path('out'), []);
    expect(await scene.stateJson('runs', '--running', '-p', 'SLEEP=0')).toEqual([]);
    await scene.delivers(upTo(30), ['-p', 'SLEEP=0']);
  });
});
