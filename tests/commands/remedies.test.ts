// Printed commands that the tests of their own features do not run.
import { cpSync, renameSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { crashAt } from '../crash/faulty-build.ts';
import { expectError, incremental, range, Scene } from '../extract/scene.ts';
import { expectDelivered, idsIn, upTo } from '../harness/delivered.ts';

const dated = { ...incremental, destination: { type: 'local', path: 'out/{date}' } };

test.for([
  ['STATE_FILE_CORRUPT', 1, (scene: Scene) => scene.write('.rivet_state.db', 'not a database'.repeat(100))],
  ['STATE_FOREIGN', 5, (scene: Scene) => scene.editState('CREATE TABLE export_metrics (id)')],
] as const)('%s offers the command that brings the cursor back', async ([code, exit, spoil]) => {
  const scene = await Scene.of(dated);
  await scene.runOk();
  scene.loseState();
  spoil(scene);
  for (const command of ['doctor', 'metrics']) {
    const { stdout, stderr } = await scene.rivet([command, '-c', 'rivet.yaml']);
    expect(stdout + stderr).toContain(`\`rivet state restore -c ${scene.path('rivet.yaml')}\``);
  }
  const message = expectError(await scene.run(), exit, code);
  renameSync(scene.path('.rivet_state.db'), scene.path('moved.db'));
  await scene.follow(message, 'state restore');
  expect(await scene.cursor()).toBe('30');
});

test.for([[['journal', '-e', 't']], [['state', 'finish-run']]])(
  '%j with an unknown run offers the command that lists runs',
  async ([words = []]) => {
    const scene = await Scene.of();
    await scene.runOk();
    const refused = await scene.rivet([...words, '-c', 'rivet.yaml', '--run-id', 'none']);
    const { stdout } = await scene.follow(expectError(refused, 1, 'CLI_RUN_ID_UNKNOWN'), 'state runs');
    expect(stdout).toContain(scene.manifest().run_id);
  },
);

test('a pool that runs one export at a time offers the command that lets them overlap', async () => {
  const scene = (await Scene.of()).replace({}, { name: 'u' });
  const pool = ['apply', 'rivet.yaml', '--pool', '2', '--json'];
  await scene.follow((await scene.rivet(pool)).stderr, 'plan --annotate-waves');
  expect(JSON.parse((await scene.rivet(pool)).stdout).parallel_mode).toBe('pool');
});

test('a reset that leaves a run unfinished offers the command that gives it up', async () => {
  const scene = await Scene.of(range);
  await crashAt(scene, '^publish', 2);
  await scene.follow((await scene.state('reset', '-e', 't')).stderr, 'state reset-chunks');
  await scene.edit({ chunk_size: 7 }).delivers(upTo(30));
});

const byNote = { ...incremental, cursor_column: 'note' };

async function rollBackDestination(scene: Scene): Promise<void> {
  cpSync(scene.path('out'), scene.path('backup'), { recursive: true });
  await scene.insert(31);
  await scene.runOk();
  await scene.db.query('DELETE FROM t WHERE id = 31');
  rmSync(scene.path('out'), { recursive: true });
  renameSync(scene.path('backup'), scene.path('out'));
}

test.for<[code: string, settings: Record<string, unknown>, change: (scene: Scene) => unknown]>([
  ['STATE_CURSOR_INCOMPARABLE', byNote, (scene) => scene.db.query('ALTER TABLE t ALTER note TYPE int USING id')],
  ['STATE_CURSOR_MASK_MISMATCH', incremental, (scene) => scene.edit({ mask: { note: null } })],
  ['STATE_CURSOR_STREAM_MISMATCH', incremental, (scene) => scene.edit({ query: 'SELECT * FROM t WHERE id > 0' })],
  ['STATE_CURSOR_PAST_MANIFEST', incremental, rollBackDestination],
])('the reset that %s offers exports every row again', async ([code, settings, change]) => {
  const scene = await Scene.of(settings);
  await scene.runOk();
  await change(scene);
  await scene.follow(expectError(await scene.run(), 5, code), 'state reset');
  await scene.runOk();
  expect(await idsIn(scene.parts())).toEqual(upTo(30));
});

test.for([
  ['STATE_FOREIGN', ['run']],
  ['STATE_CURSOR_OWNER_MISMATCH', ['state', 'restore']],
] as const)("the reset that %s offers over the original's manifest exports every row", async ([code, words]) => {
  const scene = await Scene.of(incremental);
  const source = { extraction: { cursor_column: 'note', cursor_high: 'n9' } };
  const manifest = { run_id: 'a', export_name: 't', finished_at: '2026-01-01T00:00:00Z', status: 'success', parts: [] };
  scene.write('out/manifest.json', JSON.stringify({ ...manifest, source }));
  await scene.follow(expectError(await scene.rivet([...words, '-c', 'rivet.yaml']), 5, code), 'state reset');
  await scene.delivers(upTo(30));
});

test('a failed plan offers the apply that finishes it', async () => {
  const scene = await Scene.of({ ...range, query: 'SELECT id, 1 / length(note) AS n FROM t' });
  await scene.db.query("UPDATE t SET note = '' WHERE id = 30");
  await scene.rivet(['plan', '-c', 'rivet.yaml', '--format', 'json', '-o', "it's a plan.json"]);
  await scene.rivet(['apply', "it's a plan.json"]);
  await scene.db.query("UPDATE t SET note = 'n'");
  const [report = ''] = scene.files('.rivet/runs').filter((path) => path.endsWith('summary.json'));
  await scene.follow(`\`${JSON.parse(scene.read(`.rivet/runs/${report}`)).resume_command}\``, 'apply');
  await expectDelivered(scene.path('out'), upTo(30));
});
