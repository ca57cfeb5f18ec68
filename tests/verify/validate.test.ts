import { appendFileSync, cpSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Project } from '../harness/project.ts';
import {
  asOriginal,
  database,
  editManifest,
  flipped,
  inTwoParts,
  local,
  offline,
  projectOf,
  validated,
} from './exported.ts';

let exported: Project;

beforeAll(async () => {
  exported = await projectOf(inTwoParts);
  await exported.runOk(['--validate']);
});

/** A sound export of two parts, in a project that has no source and no state. */
function copy(keys: object = {}, path = 'out'): Project {
  const project = offline(keys);
  cpSync(exported.path('out'), project.path(path), { recursive: true });
  return project;
}

const firstPart = (project: Project): string => project.parts()[0] ?? '';
const remove = (project: Project, ...paths: string[]): void => {
  for (const path of paths) rmSync(project.path('out', path), { recursive: true });
};
const flip = (project: Project, path: string): string => project.write(path, flipped(readFileSync(path)));
const withFirstPart = (changes: object) => (project: Project) =>
  asOriginal(project, ({ parts }) => Object.assign(parts[0] ?? {}, changes));

test('each depth sees more than the one before, with no source and no state', async () => {
  const project = copy();
  const [first = '', second = ''] = project.parts();
  flip(project, first);
  appendFileSync(second, 'x');
  const before = project.files();
  const verdictAt = async (depth: string) => (await validated(project, ['--depth', depth])).verdict;
  expect(await verdictAt('light')).toEqual([0]);
  expect(await verdictAt('sample')).toEqual([3, 'PART_SIZE_MISMATCH']);
  expect(await verdictAt('full')).toEqual([3, 'PART_CHECKSUM_MISMATCH', 'PART_SIZE_MISMATCH']);
  expect(project.files()).toEqual(before);
});

test.each<[string, (project: Project) => unknown, unknown[]]>([
  ['H-142: _SUCCESS with no manifest', (p) => remove(p, 'manifest.json', '_commits'), [3, 'MANIFEST_MISSING']],
  ['a commit with neither file', (p) => remove(p, 'manifest.json', '_SUCCESS'), [3, 'MANIFEST_MISSING']],
  ['a marker that is no hash', (p) => p.write('out/_SUCCESS', ''), [3, 'SUCCESS_MALFORMED']],
  ['a marker of another manifest', (p) => appendFileSync(p.path('out/manifest.json'), '\n'), [3, 'SUCCESS_STALE']],
  [
    'a manifest given to another export',
    (p) => editManifest(p, (manifest) => Object.assign(manifest, { export_name: 'u', run_id: 'u_1' })),
    [3, 'MANIFEST_INCONSISTENT'],
  ],
  [
    "an edit of the run's own manifest",
    (p) => p.write(`out/manifest-${p.manifest().run_id}.json`, JSON.stringify({ ...p.manifest(), row_count: 1 })),
    [3, 'MANIFEST_INCONSISTENT'],
  ],
  ["the original's prefix", asOriginal, [0]],
  ['a total that its parts do not give', withFirstPart({ rows: 51 }), [3, 'MANIFEST_INCONSISTENT', 'PART_ROW_COUNT']],
  ['a repeated part_id', withFirstPart({ part_id: 2 }), [3, 'MANIFEST_INCONSISTENT']],
  [
    'a part that is not Parquet, under true hashes',
    (p) => {
      p.write(firstPart(p), 'id,note\n1,a\n');
      asOriginal(p);
    },
    [3, 'PART_ROW_COUNT'],
  ],
])('%s', async (_, change, verdict) => {
  const project = copy();
  change(project);
  expect((await validated(project)).verdict).toEqual(verdict);
});

test.each(['../kept.parquet', 'data/../../kept.parquet', '/kept.parquet', '..\\kept.parquet', 'a\0b'])(
  'the path %j in a manifest is not followed',
  async (path) => {
    const project = copy();
    cpSync(firstPart(project), project.path('kept.parquet'));
    withFirstPart({ path })(project);
    const { verdict, verification } = await validated(project);
    expect([verdict, verification?.parts_verified]).toEqual([[3, 'MANIFEST_INCONSISTENT'], 1]);
  },
);

test.each<[string, (project: Project) => unknown]>([
  ['is not JSON', (p) => p.write('out/manifest.json', '{')],
  ['is over 64 MiB', (p) => appendFileSync(p.path('out/manifest.json'), Buffer.alloc(64 << 20, ' '))],
  [
    'has no valid `column_checksums.0.checksum`',
    (p) => editManifest(p, (m) => Object.assign(m, { column_checksums: [{ name: 'id', checksum: 'abc' }] })),
  ],
  ['has no valid `parts.0.rows`', withFirstPart({ rows: '50' })],
])('H-144: a manifest that %s is refused', async (fault, change) => {
  const project = copy();
  change(project);
  const { code, stderr, report } = await validated(project);
  expect([code, report.errors]).toEqual([5, [expect.stringContaining(fault)]]);
  expect(stderr).toMatch(/^Error: \[RIVET_DEST_CONTROL_ARTIFACT_INVALID\]/);
});

test('H-143: a prefix with neither file passes as perhaps never written, unless --prefix names it', async () => {
  const project = offline({});
  const { code, stdout } = await project.rivet(['validate', '-c', 'rivet.yaml']);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/legacy_run.*never written/)]);
  expect((await validated(project, ['--prefix', 'out'])).verdict).toEqual([3, 'MANIFEST_REQUIRED']);
  expect(project.files()).toEqual(['rivet.yaml']);
});

test('a failed run is not verified', async () => {
  const project = await projectOf({ quality: { row_count_min: 101 } });
  await project.run();
  const { verdict, report } = await validated(project);
  expect([verdict, report.warnings]).toEqual([[1, 'RUN_NOT_SUCCESSFUL'], []]);
});

describe('an incremental export whose last run found no row', () => {
  let history: Project;
  let firstRun: { part: string; manifest: string };
  const copyOfHistory = (): Project => {
    const project = offline({});
    cpSync(history.path('out'), project.path('out'), { recursive: true });
    return project;
  };

  beforeAll(async () => {
    history = await projectOf({ mode: 'incremental', cursor_column: 'id' });
    await history.runOk();
    firstRun = { part: `out/${history.manifest().parts[0]?.path}`, manifest: history.read('out/manifest.json') };
    await history.runOk();
  });

  test.each([
    ['with a commit log', () => {}],
    ["in the original's prefix", asOriginal],
  ])('%s, only --all-runs checks earlier parts, and only a stray is untracked', async (_, change) => {
    const project = copyOfHistory();
    change(project);
    flip(project, project.path(firstRun.part));
    project.write('out/stray.parquet', '');
    project.write('out/_quarantine/run/part.parquet.aside', '');
    const { verdict, report } = await validated(project);
    expect([verdict, report.warnings.map(({ warning }) => warning.key)]).toEqual([[0], ['stray.parquet']]);
    expect((await validated(project, ['--all-runs'])).verdict).toEqual([3, 'PART_CHECKSUM_MISMATCH']);
  });

  test('a manifest put back from an earlier run is caught', async () => {
    const project = copyOfHistory();
    editManifest(project, (manifest) => Object.assign(manifest, JSON.parse(firstRun.manifest)));
    expect((await validated(project, ['--depth', 'light'])).verdict).toEqual([3, 'MANIFEST_INCONSISTENT']);
  });
});

test('H-052: a skipped run leaves the delivered prefix valid', async () => {
  const project = await projectOf({ mode: 'incremental', cursor_column: 'id', skip_empty: true });
  await project.runOk();
  expect((await project.runOk(['--validate'])).stderr).toContain('t: skipped');
  const { verdict, verification } = await validated(project);
  expect([verdict, verification?.parts_verified]).toEqual([[0], 1]);
});

test("in a shared prefix, an export's own parts are checked although manifest.json is its neighbour's", async () => {
  const project = await projectOf({}, { name: 'u' });
  await project.runOk(['--validate']);
  remove(project, project.files('out').find((path) => /^t_.*parquet$/.test(path)) ?? '');
  expect((await validated(project, ['-e', 't'])).verdict).toEqual([3, 'PART_MISSING']);
  expect((await validated(project, ['-e', 'u'])).verdict).toEqual([0]);
});

test.each([
  [{ path: 'out/{partition}/{date}' }, ['t__2024-01-01', 't__2024-01-02', 't__null']],
  [{ layout: 'lake' }, ['t']],
])('every partition under %j is checked', async (destination, names) => {
  const query = "SELECT * FROM (VALUES (1, date '2024-01-01'), (2, date '2024-01-02'), (3, NULL)) v (id, day)";
  const project = await projectOf({ query, partition_by: 'day', destination: { ...local, ...destination } });
  await project.runOk(['--validate']);
  flip(project, project.path('out', project.files('out').find((path) => /01-02.*parquet$/.test(path)) ?? ''));
  const { verdict, report } = await validated(project);
  expect(report.exports.map(({ export_name }) => export_name)).toEqual(names);
  expect([verdict, report.warnings]).toEqual([[3, 'PART_CHECKSUM_MISMATCH'], []]);
});

test('CSV rows are recounted, whatever their cells hold', async () => {
  await (await database()).query(
    `CREATE TABLE cells AS SELECT unnest(ARRAY[E'a\\nb', E'"\\n"', NULL, '', E'\\r\\n']) AS "x\ny"`,
  );
  const project = await projectOf({ query: 'SELECT * FROM cells', format: 'csv' });
  await project.runOk(['--validate']);
  appendFileSync(firstPart(project), '"one\nmore"');
  asOriginal(project);
  const { verification } = await validated(project);
  expect(verification?.failures).toMatchObject([{ kind: 'part_row_count_mismatch', expected: 5, actual: 6 }]);
});

test('--date and --run-id fill the path, --prefix replaces it, and a run refuses {run_id}', async () => {
  const project = copy({ destination: { ...local, path: 'out/{date}/{run_id}' } }, 'out/2024-02-29/r1');
  const filled = await validated(project, ['--date', '2024-02-29', '--run-id', 'r1']);
  expect(filled.verification?.parts_verified).toBe(2);
  renameSync(project.path('out/2024-02-29/r1'), project.path('moved'));
  expect((await validated(project, ['--prefix', 'moved'])).verification?.parts_verified).toBe(2);
  const { code, stderr } = await project.run();
  expect([code, stderr]).toEqual([1, expect.stringMatching(/RIVET_PLAN_REJECTED.*\{run_id\}/)]);
});

test('a failure is printed for people, and -o saves it as JSON', async () => {
  const project = copy();
  remove(project, firstPart(project));
  const pretty = await project.rivet(['validate', '-c', 'rivet.yaml']);
  expect(pretty.stdout).toMatch(/^t: failed at depth full, 1 part verified, 1 failed\n.*\n.*RIVET_VERIFY_PART_MISSING/);
  const saved = await project.rivet(['validate', '-c', 'rivet.yaml', '--format', 'json', '-o', 'report.json']);
  expect([saved.code, saved.stdout]).toEqual([3, '']);
  const [{ verification }] = JSON.parse(project.read('report.json')).exports;
  expect(verification.failures).toMatchObject([{ kind: 'part_missing', part_id: 1 }]);
});

test.each<[string[], object[], string]>([
  [['-o', 'report.json'], [{}], 'CLI_OPTION_UNSUPPORTED'],
  [['--prefix', 'out'], [{}, { name: 'u' }], 'CLI_OPTION_UNSUPPORTED'],
  [['--prefix', 's3://bucket/out'], [{}], 'CONFIG_PATH_UNSAFE'],
  [['--date', '2023-02-29'], [{}], 'CLI_VALUE_INVALID'],
  [[], [{ destination: { ...local, path: '{run_id}' } }], 'CLI_VALUE_INVALID'],
  [[], [{ destination: { type: 'stdout' } }], 'CLI_OPTION_UNSUPPORTED'],
])('%j on %j is refused', async (args, exports, error) => {
  const { code, stderr } = await offline(...exports).rivet(['validate', '-c', 'rivet.yaml', ...args]);
  expect([code, stderr]).toEqual([1, expect.stringContaining(`Error: [RIVET_${error}]`)]);
});
