import { describe, expect, test } from 'vitest';
import { expectError, incremental, keyset, range, Scene } from '../extract/scene.ts';
import { committedParts, expectDelivered, filesUnder, upTo } from '../harness/delivered.ts';
import { TcpProxy } from '../harness/proxy.ts';
import { FULL, Random } from '../harness/random.ts';
import { smallDisk } from '../harness/small-disk.ts';
import { databaseAt } from '../stand/postgres.ts';

const rows = 20_000;
const wireBytes = rows * 80;
const sql = `CREATE TABLE t (id int PRIMARY KEY, pad text);
  INSERT INTO t SELECT g, md5(g::text) || md5((-g)::text) FROM generate_series(1, ${rows}) g; ANALYZE t`;
const rotating = { max_file_size: '128KB', compression: 'none' };
const rounds = FULL ? 10 : 3;

describe.for([
  ['full', rotating],
  ['parallel full', { ...rotating, parallel: 2 }],
  ['incremental', { ...incremental, ...rotating }],
  ['range', { ...range, ...rotating, chunk_size: 3000 }],
  ['parallel keyset', { ...keyset, ...rotating, chunk_size: 3000, parallel: 2 }],
] as const)('%s', ([name, settings]) => {
  async function proxied(): Promise<{ scene: Scene; proxy: TcpProxy }> {
    const scene = await Scene.of(settings, sql);
    const proxy = await TcpProxy.to(scene.db.port);
    return { scene: scene.connectTo(databaseAt(proxy.port, scene.db.name).url), proxy };
  }

  test('H-057, H-059: delivers each row once after SIGKILLs at seeded moments', async () => {
    const { scene, proxy } = await proxied();
    const random = new Random(`kill ${name}`);
    let killed = 0;
    while (killed < rounds && committedParts(scene.path('out')).length === 0) {
      const running = scene.spawn(['run', '-c', 'rivet.yaml']);
      void proxy.stallAfter(random.int(1, wireBytes / 2)).then(() => {
        setTimeout(() => running.child.kill('SIGKILL'), random.int(0, 30));
      });
      if ((await running.ended).signal) killed++;
      proxy.resume();
    }
    void proxy.stallAfter(Number.MAX_SAFE_INTEGER);
    if (committedParts(scene.path('out')).length === 0) await scene.runOk();
    await expectDelivered(scene.path('out'), upTo(rows));
    expect(killed).toBeGreaterThan(0);
    await proxy.close();
  });

  test('H-066: delivers each row once through connections cut at seeded bytes', async () => {
    const { scene, proxy } = await proxied();
    const random = new Random(`cut ${name}`);
    const cuts = (async () => {
      for (const _ of upTo(rounds))
        await proxy.cutAfter(random.int(5000, wireBytes / rounds), random.pick(['close', 'reset'] as const));
    })();
    await scene.edit({ tuning: { max_retries: rounds } }).delivers(upTo(rows));
    await cuts;
    await proxy.close();
  });

  test('gives one coded error on a full disk, and delivers each row once when there is room', async () => {
    const disk = await smallDisk(600_000);
    const unrotated = disk.runOptions.fileSizeLimit
      ? {
          max_file_size: undefined,
          chunk_size: 'mode' in settings && settings.mode === 'chunked' ? rows : undefined,
          parallel: 1,
        }
      : {};
    const scene = await Scene.of({ ...settings, ...unrotated, destination: { type: 'local', path: disk.path } }, sql);
    const failed = await scene.run([], disk.runOptions);
    expectError(failed, 1, 'DEST_WRITE_FAILED');
    expect(failed.stderr.match(/Error:/g)).toHaveLength(1);
    expect(filesUnder(disk.path).filter((path) => path.endsWith('_SUCCESS'))).toEqual([]);
    await disk.grow();
    await scene.runOk();
    await expectDelivered(disk.path, upTo(rows));
  });
});
