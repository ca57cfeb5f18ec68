import { expect, test } from 'vitest';
import { crashAt, runFaulty } from '../../crash/faulty-build.ts';
import { expectDelivered, upTo } from '../../harness/delivered.ts';
import { duckdb, parquet } from '../../harness/duckdb.ts';
import type { Project } from '../../harness/project.ts';
import { expectRefused, exportOf, onPostgres, ranged } from '../plan/planned.ts';

const safe = { parallel_safe: true };
const pidOf = (runId: string): string | undefined => runId.split('_').at(-1);

/** Each of these runs ended before the next began. */
function expectInTurn(project: Project, names: readonly string[]): void {
  const times = names
    .map((name) => project.manifest(`out/${name}`))
    .flatMap((run) => [run.started_at, run.finished_at]);
  expect(times).toEqual(times.toSorted());
}

test('waves run in ascending order, those without one last, and a failure stops no other', async () => {
  const { project } = await onPostgres(
    exportOf('last'),
    exportOf('tenth', { wave: 10 }),
    exportOf('broken', { wave: 1, table: 'missing' }),
    exportOf('second', { wave: 2 }),
  );
  const outcome = await project.rivet(['apply', 'rivet.yaml', '--summary-output', 'summary.json']);
  expectRefused(outcome, 1, 'SOURCE_TABLE_NOT_FOUND');
  expect(JSON.parse(project.read('summary.json'))).toMatchObject({ parallel_mode: 'wave-sequential', total_rows: 90 });
  expectInTurn(project, ['second', 'tenth', 'last']);
});

test('only the parallel_safe exports of a wave get processes, and each reports its own run (H-293)', async () => {
  const { project } = await onPostgres(
    exportOf('a', { wave: 1, ...safe }),
    exportOf('heavy', { wave: 1 }),
    exportOf('b', { wave: 1, ...safe }),
    exportOf('later', { wave: 2, ...safe }),
  );
  const { parallel_mode, per_export } = await project.applyConfig(['--parallel-export-processes']);
  expect(parallel_mode).toBe('wave-parallel-processes');
  for (const { export_name, run_id } of per_export) expect(project.manifest(`out/${export_name}`).run_id).toBe(run_id);
  expect(new Set(per_export.map(({ run_id }) => pidOf(run_id))).size).toBe(3);
  for (const first of ['a', 'b']) expectInTurn(project, [first, 'heavy', 'later']);
});

test('a child that dies is a failure, whatever its export did before (H-293)', async () => {
  const { project } = await onPostgres(exportOf('a', safe), exportOf('b', safe));
  await project.runOk();
  const args = ['apply', 'rivet.yaml', '--parallel-export-processes', '--json'];
  const { stdout, code } = await runFaulty(project, { way: 'death', pattern: '^publish a_', nth: 1 }, { args });
  expect(code).not.toBe(0);
  expect(JSON.parse(stdout).per_export).toMatchObject([{ status: 'failed', rows: 0 }, { status: 'success' }]);
});

test('--resume leaves out what is complete, and reruns what failed over an old marker (H-081)', async () => {
  const { project, database } = await onPostgres(exportOf('done'), exportOf('flaky', { table: 'v' }));
  await database.query('CREATE VIEW v AS TABLE t');
  await project.applyConfig();
  await database.query('ALTER VIEW v RENAME TO w');
  expect((await project.run(['-e', 'flaky'])).code).toBe(1);
  expect(project.exists('out/flaky/_SUCCESS')).toBe(true);
  await database.query('ALTER VIEW w RENAME TO v');
  expect((await project.applyConfig(['--resume'])).per_export).toMatchObject([{ status: 'skipped' }, { rows: 30 }]);
  await expectDelivered(project.path('out/done'), upTo(30));
});

test('a pool never overlaps two exports that are not parallel_safe, and says whether any overlapped', async () => {
  const { project, source } = await onPostgres(exportOf('a'), exportOf('b'), exportOf('c', safe));
  expect((await project.applyConfig(['--pool', '3'])).parallel_mode).toBe('pool');
  expectInTurn(project, ['a', 'b']);
  project.configure({ source, exports: [exportOf('a'), exportOf('b')] });
  expect((await project.applyConfig(['--pool', '3'])).parallel_mode).toBe('pool-serial');
});

test.for([[[]], [['--pool', '2']]])('only rows go to stdout under apply %j (H-011)', async ([args = []]) => {
  const printing = { table: undefined, query: 'SELECT 1 AS id', format: 'csv', destination: { type: 'stdout' } };
  const { project } = await onPostgres(exportOf('printing', printing), exportOf('t', safe));
  const outcome = await project.rivet(['apply', 'rivet.yaml', ...args]);
  expect(outcome).toMatchObject({ code: 0, stdout: 'id\n1\n', stderr: expect.stringMatching(/^(?:Pool|No wave):/m) });
});

test('a split export that crashes is finished exactly, with new rows, by a pool of another size (H-082, H-065, H-022)', async () => {
  const { project, source, database, insert } = await onPostgres(exportOf('big', { ...ranged, ...safe }));
  await project.runOk();
  const moved = { destination: { type: 'local', path: 'split' } };
  project.configure({ source, exports: [exportOf('big', { ...ranged, ...safe, ...moved })] });
  await crashAt(project, '^publish', 3, { args: ['apply', 'rivet.yaml', '--pool', '3', '--split'] });
  await insert(31, 45);
  await database.query('ANALYZE t');
  const { stderr, parallel_mode } = await project.applyConfig(['--pool', '2', '--split', '--resume']);
  expect([stderr, parallel_mode]).toEqual([expect.stringContaining('big gets 2 workers'), 'pool']);
  await expectDelivered(project.path('split'), upTo(45));
  const types = await duckdb(`SELECT DISTINCT typeof(price) AS type FROM ${parquet(project.parts('split'))}`);
  expect(types).toEqual([{ type: 'DECIMAL(9,2)' }]);
});
