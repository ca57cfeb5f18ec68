import { describe, expect, test } from 'vitest';
import { upTo } from '../harness/delivered.ts';
import { TcpProxy } from '../harness/proxy.ts';
import { databaseAt } from '../stand/postgres.ts';
import { onStandby } from '../stand/standby.ts';
import { expectError, keyset, range, Scene, until } from './scene.ts';

const wide = 'CREATE TABLE t AS SELECT g AS id, repeat(md5(g::text), 32) AS pad FROM generate_series(1, 6000) g';
const trace = { env: { RIVET_LOG: 'trace' } };
const fetchSizes = (stderr: string): number[] =>
  [...stderr.matchAll(/Fetching (\d+) rows/g)].map(([, rows]) => Number(rows));

async function proxied(scene: Scene): Promise<TcpProxy> {
  const proxy = await TcpProxy.to(scene.db.port);
  scene.connectTo(databaseAt(proxy.port, scene.db.name).url);
  return proxy;
}

test.for([{}, keyset, range])(
  'H-055: a run uses one connection, and reopens it once when it drops (%o)',
  async (mode) => {
    const scene = await Scene.of(mode);
    const proxy = await proxied(scene);
    await scene.runOk();
    expect(proxy.connections).toBe(1);

    const again = new Scene(scene.db, mode).connectTo(databaseAt(proxy.port, scene.db.name).url);
    void proxy.cutAfter(proxy.bytesToClient - 400);
    await again.delivers(upTo(30));
    expect(proxy.connections).toBe(3);
    await proxy.close();
  },
);

describe('retries', () => {
  test('end after max_retries, with exit 2', async () => {
    const scene = await Scene.of({ tuning: { lock_timeout_s: 1, max_retries: 1 } });
    const holder = await scene.db.connect();
    await holder.query('BEGIN; LOCK t');
    const outcome = await scene.run();
    await holder.end();
    expectError(outcome, 2, 'SOURCE_QUERY_FAILED');
    expect(outcome.stderr.match(/Retry \d of 1/g)).toHaveLength(1);
  });

  test('H-287: are not made for a statement timeout', async () => {
    const scene = await Scene.of({ query: 'SELECT pg_sleep(30)::text', tuning: { statement_timeout_s: 1 } });
    const outcome = await scene.run();
    expectError(outcome, 1, 'SOURCE_STATEMENT_TIMEOUT');
    expect(outcome.stderr).not.toContain('Retry');
  });

  test('are made for a query that a standby cancels', async () => {
    const scene = await Scene.of({
      query: "SELECT id, pg_sleep(CASE note WHEN 'n1' THEN 600 ELSE 0 END)::text FROM t",
    });
    const standby = await onStandby(scene.db);
    const running = scene.connectTo(standby.url).delivers(upTo(30));
    await until(
      async () =>
        (
          await standby.query(
            "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'",
          )
        ).length,
    );
    await scene.db.query("BEGIN; LOCK t; UPDATE t SET note = ''; COMMIT");
    expect((await running).stderr).toMatch(/Retry 1 .*conflict/);
  });

  test('are refused once rows have gone to stdout', async () => {
    const scene = await Scene.of({ format: 'csv', destination: { type: 'stdout' } }, wide);
    const proxy = await proxied(scene);
    void proxy.cutAfter(5_000_000);
    expectError(await scene.run(), 3, 'RUN_DELIVERY_UNSAFE');
    await proxy.close();
  });
});

test('a throttled read is many short statements, so the statement timeout does not end it', async () => {
  const scene = await Scene.of({ tuning: { batch_size: 1000, throttle_ms: 300, statement_timeout_s: 1 } }, wide);
  const { stdout } = await scene.delivers(upTo(6000), ['--json']);
  expect(JSON.parse(stdout).duration_ms).toBeGreaterThan(1400);
});

describe('memory', () => {
  const capped = (on_batch_memory_exceeded: string) => ({
    tuning: { batch_size: 4000, max_batch_memory_mb: 1, on_batch_memory_exceeded },
  });

  test('sizes the fetches by the width of the rows', async () => {
    const scene = await Scene.of({ tuning: { batch_size_memory_mb: 2 } }, wide);
    // 2 MB over rows of 1,034 bytes: an integer, a text with its length, and a NULL flag for each.
    expect(fetchSizes((await scene.runOk([], trace)).stderr)).toEqual([2028]);
  });

  test('over max_batch_memory_mb warns, shrinks the batch or fails', async () => {
    const scene = await Scene.of(capped('fail'), wide);
    expectError(await scene.run(), 1, 'CONFIG_BATCH_MEMORY_EXCEEDED');
    const shrunk = await scene.edit(capped('auto_shrink')).delivers(upTo(6000), [], trace);
    expect(fetchSizes(shrunk.stderr)).toEqual([1000]);
    expect((await scene.edit(capped('warn')).runOk()).stderr.match(/over max_batch_memory_mb/g)).toHaveLength(1);
  });

  test('over memory_threshold_mb pauses between slices', async () => {
    const scene = await Scene.of({ ...range, chunk_size: 15, tuning: { memory_threshold_mb: 1 } });
    expect((await scene.delivers(upTo(30))).stderr).toContain('pauses between slices');
  });
});
