import { describe, expect, test } from 'vitest';
import { runFaulty } from '../crash/faulty-build.ts';
import { globbedParts, upTo } from '../harness/delivered.ts';
import { expectError, incremental, keyset, range, Scene, thirtyRows } from './scene.ts';

const modes = [{}, incremental, range, { ...keyset, parallel: 2 }];

describe.for(modes)('H-049: in the mode %o', (mode) => {
  test('quality rules judge the whole run, and its parts are set aside', async () => {
    const quality = { row_count_max: 29, null_ratio_max: { at: 0.05 }, unique_columns: ['id', 'note'] };
    const sql = `${thirtyRows} UPDATE t SET at = NULL, note = 'twin' WHERE id IN (1, 30)`;
    const scene = await Scene.of({ ...mode, quality }, sql);
    const message = expectError(await scene.run(), 3, 'RUN_QUALITY_FAILED');
    expect(message).toMatch(/row_count_max.*'at' is NULL in 2 of 30.*'note' has 1 duplicate/);
    expect(message).not.toContain("'id'");
    const { status, parts, row_count } = scene.manifest();
    expect([status, row_count, scene.exists('out/_SUCCESS')]).toEqual(['failed', 0, false]);
    expect(parts.map(({ path }) => path).sort()).toEqual(scene.files('out').filter((path) => path.endsWith('.aside')));
    await scene
      .edit({ quality: { row_count_min: 30, null_ratio_max: { at: 0.1 }, unique_columns: ['id', 'at'] } })
      .delivers(upTo(30));
  });

  test('H-074: schema drift fails until it is accepted', async () => {
    const scene = await Scene.of({ ...mode, on_schema_drift: 'fail' });
    await scene.runOk();
    await scene.db.query('ALTER TABLE t DROP note, ADD extra int, ALTER at TYPE date');
    expect(await scene.refuses(4, 'RUN_SCHEMA_DRIFT')).toMatch(/'extra' was added.*'note' was removed.*'at' went from/);
    expect((await scene.edit({ on_schema_drift: 'warn' }).runOk()).stderr).toContain('schema has changed');
    await scene.edit({ on_schema_drift: 'fail' }).runOk();
  });
});

test('on_schema_drift: continue is silent, and shape drift warns', async () => {
  const scene = await Scene.of({ ...incremental, on_schema_drift: 'continue' });
  await scene.runOk();
  await scene.db.query("ALTER TABLE t ADD extra int; INSERT INTO t VALUES (31, NULL, 'seven..')");
  const { stderr } = await scene.runOk();
  expect(stderr).toContain("'note' has grown from 3 to 7 bytes");
  expect(stderr).not.toContain('schema');
});

test.for([
  ['H-026: duplicates before the cap', 'int', [1, 1, 2, 3, 4], 3, 'at least 1 duplicate values'],
  ['none before the cap', 'int', [1, 2, 3, 3], 0, 'Only the first 3 values'],
  ['equal lists', 'text[]', ["'{a,NULL}'", "'{NULL,a}'", "'{a,NULL}'"], 3, 'has 1 duplicate'],
  ['lists that only look alike', 'text[]', ["'{ab,c}'", "'{a,bc}'", "'{abc}'"], 0, 'success'],
] as const)('unique_columns with unique_max_entries: %s', async ([, type, values, exit, text]) => {
  const quality = { unique_columns: ['v'], unique_max_entries: 3 };
  const scene = await Scene.of(
    { quality },
    `CREATE TABLE t (v ${type}); INSERT INTO t VALUES (${values.join('), (')})`,
  );
  expect(await scene.run()).toMatchObject({ code: exit, stderr: expect.stringContaining(text) });
});

test('a quality rule on an unknown column is refused', async () => {
  await (await Scene.of({ quality: { unique_columns: ['nope'] } })).refuses(1, 'CONFIG_QUALITY_COLUMN_UNKNOWN');
});

describe('a failed run', () => {
  test('H-050: leaves a complete prefix untouched if it wrote no part', async () => {
    const scene = await Scene.of();
    await scene.runOk();
    await scene.db.query('DROP TABLE t');
    await scene.refuses(1, 'SOURCE_TABLE_NOT_FOUND');
    expect((await scene.stateJson('runs')).map(({ status }) => status)).toEqual(['failed', 'failed', 'success']);
  });

  test('H-051: says so in a manifest when it is the first', async () => {
    const scene = await Scene.of({ table: 'gone' });
    await scene.run();
    expect(scene.files('out').map((file) => file.slice(0, 9))).toEqual(['manifest-', 'manifest.']);
    expect(scene.manifest()).toMatchObject({ status: 'failed', parts: [] });
  });

  test('H-051: takes the marker away once it has written a part', async () => {
    const scene = await Scene.of({ ...range, chunk_checkpoint: false });
    await scene.runOk();
    const before = globbedParts(scene.path('out'));
    expectError(await runFaulty(scene, { way: 'before', pattern: '^publish', nth: 3 }), 1, 'DEST_WRITE_FAILED');
    expect(scene.manifest()).toMatchObject({
      status: 'failed',
      parts: [{ status: 'quarantined' }, { status: 'quarantined' }],
    });
    expect([scene.exists('out/_SUCCESS'), globbedParts(scene.path('out'))]).toEqual([false, before]);
  });
});
