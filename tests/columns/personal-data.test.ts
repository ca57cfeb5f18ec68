import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { crashAt } from '../crash/faulty-build.ts';
import { expectError, keyset, Scene } from '../extract/scene.ts';
import { filesUnder, globbedParts, upTo } from '../harness/delivered.ts';
import { duckdb, parquet } from '../harness/duckdb.ts';
import { type Outcome, Project } from '../harness/project.ts';
import { itemsWith } from '../sources/mongo/open.ts';
import { configFor, SERVERS, seeded, series } from '../sources/mysql/fixture.ts';
import { seeded as seededPostgres } from '../sources/postgres/fixture.ts';
import { mysql } from '../stand/mysql.ts';
import { postgresDatabase } from '../stand/postgres.ts';

const marker = 'MARKERq7';
const key = 'k3y-'.repeat(8);
const env = { KEY: key, RIVET_LOG: 'trace' };
const hmac = (text: string): string => createHmac('sha256', key).update(text).digest('hex');
const hiding = { mask: { email: 'hash', phone: null }, exclude_columns: ['ssn'], mask_key_env: 'KEY' };
const people = `CREATE TABLE t (id int PRIMARY KEY, email varchar(40), phone varchar(40), ssn varchar(40), n int);
  INSERT INTO t VALUES (1, '${marker}@a', '${marker}', '${marker}', 1), (2, NULL, '${marker}', '${marker}', 2)`;
const rowsIn = (project: Project, folder: string): Promise<unknown[]> =>
  duckdb(`SELECT * FROM ${parquet(globbedParts(project.path(folder)))} ORDER BY 1`);

async function everythingWritten(project: Project, { stdout, stderr }: Outcome): Promise<string> {
  const files = filesUnder(project.folder);
  const parts = files.filter((path) => path.includes('.parquet'));
  const rows = await Promise.all(parts.map((part) => duckdb(`FROM ${parquet(part)}`)));
  return [stdout, stderr, JSON.stringify(rows), ...files.map((path) => readFileSync(path, 'latin1'))].join();
}

async function postgresPeople(): Promise<{ url: string }> {
  const database = await postgresDatabase();
  await database.query(people);
  return database;
}

describe.each([
  { type: 'postgres', open: postgresPeople, failing: 'email::int', code: '22P02' },
  { type: 'mysql', open: () => seeded(mysql, people), failing: 'UUID_TO_BIN(email)', code: '1411' },
])('$type', ({ type, open, failing, code }) => {
  test('a hidden value is in nothing that was written, whether a run succeeds or fails', async () => {
    const checked = { ...hiding, verify: 'content', meta_columns: { row_hash: false } };
    const modes = {
      full: checked,
      cursor: { ...checked, mode: 'incremental', cursor_column: 'id' },
      pages: { ...checked, mode: 'chunked', chunk_by_key: 'id', chunk_size: 1, chunk_checkpoint: true, parallel: 2 },
    };
    const failures = {
      gate: { ...hiding, quality: { row_count_min: 9, unique_columns: ['email'] } },
      cast: { ...hiding, table: undefined, query: `SELECT t.*, ${failing} AS bad FROM t` },
    };
    const project = new Project(configFor((await open()).url, { ...modes, ...failures }, { type }));
    const outcome = await project.run([], { env });
    expect(outcome.stderr).toContain('RIVET_RUN_QUALITY_FAILED');
    expect(outcome.stderr).toContain(`error ${code}. Its message is withheld`);
    for (const mode of Object.keys(modes)) {
      expect(await rowsIn(project, mode)).toEqual([
        { id: 1, email: hmac(`${marker}@a`), phone: null, n: 1 },
        { id: 2, email: null, phone: null, n: 2 },
      ]);
    }
    const written = await everythingWritten(project, outcome);
    expect(written).not.toContain(marker);
    expect(written).not.toContain(key);
  });
});

test.each([
  ['run', ['run -c rivet.yaml --validate']],
  ['sealed plans', ['plan -c rivet.yaml --format json -o plan.json', 'apply plan.t.json', 'apply plan.u.json']],
])('`defaults` and an override hide columns and choose types together, under %s', async (_, lines) => {
  const database = await postgresDatabase();
  await database.query(`${people}; ALTER TABLE t ADD at time DEFAULT '01:02:03';
    CREATE TABLE u AS SELECT *, email AS alias FROM t`);
  const defaults = { ...hiding, types: 'portable', format: 'parquet', destination: { type: 'local', path: '{table}' } };
  const u = { mask: { alias: null, phone: 'hash' }, exclude_columns: ['n'], types: 'native' };
  const exports = [{ name: 'all', tables: ['*'], overrides: { u } }];
  const project = new Project({ source: { type: 'postgres', url_env: 'URL' }, defaults, exports });
  for (const line of [...lines, 'validate -c rivet.yaml']) {
    const outcome = await project.rivet(line.split(' '), { env: { ...env, URL: database.url } });
    expect(outcome.code, outcome.stderr).toBe(0);
    expect(await everythingWritten(project, outcome)).not.toMatch(new RegExp(`${marker}|${key}`));
  }
  const first = { id: 1, email: hmac(`${marker}@a`) };
  expect((await rowsIn(project, 't'))[0]).toEqual({ ...first, phone: null, n: 1, at: '01:02:03.000000' });
  expect((await rowsIn(project, 'u'))[0]).toEqual({ ...first, phone: hmac(marker), alias: null, at: '01:02:03' });
});

test.each([
  { type: 'postgres', open: seededPostgres, numbers: 'generate_series(1, 12000) n', says: /in ([2-9]|\d\d) files/ },
  { type: 'mysql', open: (sql: string) => seeded(mysql, sql), numbers: series(12_000), says: /no key to split on/ },
])(
  'on $type, `parallel` does not cut by a masked key, and --validate passes',
  async ({ type, open, numbers, says }) => {
    const { url } = await open(`CREATE TABLE t (email varchar(40) PRIMARY KEY, id int);
    INSERT INTO t SELECT CONCAT('${marker}', n), n FROM ${numbers}; ANALYZE ${type === 'mysql' ? 'TABLE' : ''} t`);
    const out = { mask: { email: 'hash' }, mask_key_env: 'KEY', parallel: 2 };
    const project = new Project(configFor(url, { out }, { type }));
    const outcome = await project.runOk(['--validate'], { env });
    expect(outcome.stderr).toMatch(says);
    expect(outcome.stderr).toMatch(/, validated$/m);
    expect(await duckdb(`FROM ${parquet(project.parts())} ORDER BY id`)).toEqual(
      upTo(12_000).map((id) => ({ email: hmac(marker + id), id })),
    );
    expect(await everythingWritten(project, outcome)).not.toContain(marker);
  },
);

test('equal values hash alike, whatever their type', async () => {
  const uuid = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';
  const cases: [sql: string, canonical: string | string[]][] = [
    ['70::int4', '70'],
    ['70::int8', '70'],
    ['70::numeric(9,2)', '70'],
    ['1.50::numeric', '1.5'],
    [`'${uuid}'::uuid`, uuid],
    ["'é'::char(4)", 'é'],
    ["'2030-01-02 03:04:05.5Z'::timestamptz", '2030-01-02T03:04:05.500'],
    ["'2030-01-02 03:04:05'::timestamp", '2030-01-02T03:04:05'],
    ['ARRAY[1, 2]', ['1', '2']],
  ];
  const query = `SELECT ${cases.map(([sql], at) => `${sql} AS c${at}`)}`;
  const mask = Object.fromEntries(cases.map((_, at) => [`c${at}`, 'hash']));
  const scene = await Scene.of({ query, mask, mask_key_env: 'KEY' }, people);
  await scene.runOk([], { env });
  const hashes = cases.map(([, text], at) => [`c${at}`, Array.isArray(text) ? text.map(hmac) : hmac(text)]);
  expect(await rowsIn(scene, 'out')).toEqual([Object.fromEntries(hashes)]);
});

test('what would leak, or mix two hashings, is refused', async () => {
  const base = { ...hiding, mode: 'incremental', cursor_column: 'id' };
  const scene = await Scene.of(base, people);
  await scene.runOk([], { env });
  const refusals: [changes: object, key: string | undefined, exit: number, code: string, says: string][] = [
    [{ exclude_columns: ['snn'] }, key, 1, 'CONFIG_COLUMN_UNKNOWN', '`ssn`'],
    [{ cursor_column: 'email' }, key, 1, 'CONFIG_HIDDEN_COLUMN_NEEDED', 'email'],
    [{ mode: 'chunked', cursor_column: undefined, mask: { id: 'hash' } }, key, 1, 'PLAN_CHUNK_KEY_UNUSABLE', 'key'],
    [{}, undefined, 1, 'CONFIG_SECRET_UNSET', 'mask_key_env'],
    [{}, 'short', 1, 'CONFIG_MASK_KEY_WEAK', '32'],
    [{}, `${key}2`, 5, 'STATE_CURSOR_MASK_MISMATCH', 'state reset'],
  ];
  for (const [changes, KEY, exit, code, says] of refusals) {
    expect(expectError(await scene.replace({ ...base, ...changes }).run([], { env: { KEY } }), exit, code)).toContain(
      says,
    );
  }
});

test('a role that may read only some columns exports them', async () => {
  const role = `partial_${process.pid}`;
  const grant = `CREATE ROLE ${role} LOGIN PASSWORD 'partial'; GRANT SELECT (id, email, n) ON t TO ${role}`;
  const scene = await Scene.of(hiding, `${people}; ${grant}`);
  const url = Object.assign(new URL(scene.db.url), { username: role, password: 'partial' });
  await scene.connectTo(url.href).delivers([1, 2], [], { env });
});

test('portable types keep every value', async () => {
  const query = `SELECT ARRAY['a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid, NULL] AS u, '01:02:03'::time AS t, 1.5::numeric(50,2) AS d`;
  const scene = await Scene.of({ query, types: 'portable' }, people);
  const database = await seeded(
    mysql,
    'CREATE TABLE t (n bigint unsigned); INSERT INTO t VALUES (18446744073709551614)',
  );
  const unsigned = new Project(configFor(database.url, { out: { types: 'portable' } }));
  await Promise.all([scene.runOk(), unsigned.runOk()]);
  expect(await rowsIn(scene, 'out')).toEqual([
    { u: ['a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', null], t: '01:02:03.000000', d: '1.50' },
  ]);
  expect(await duckdb(`SELECT n, typeof(n) AS type FROM ${parquet(unsigned.parts())}`)).toEqual([
    { n: '18446744073709551614', type: 'DECIMAL(20,0)' },
  ]);
});

test.each(SERVERS)('a $name user that may read only some columns exports them', async ({ server }) => {
  const database = await seeded(server, people);
  await database.query(`CREATE USER ${database.name}; GRANT SELECT (id, n) ON t TO ${database.name}`);
  const url = database.url.replace('root', database.name);
  const project = new Project(configFor(url, { out: { include_columns: ['n', 'id'] } }));
  await project.runOk();
  expect(await rowsIn(project, 'out')).toEqual([1, 2].map((id) => ({ id, n: id })));
});

test('on MongoDB the document can be hidden, and _id cannot', async () => {
  const { url, db } = await itemsWith([]);
  await db.command({ insert: 'items', documents: [{ _id: 1, email: marker }] });
  const masking = (mask: object): Project =>
    new Project(configFor(url, { out: { table: 'items', mask } }, { type: 'mongo' }));
  const project = masking({ document: null });
  expect(await everythingWritten(project, await project.runOk([], { env }))).not.toContain(marker);
  expect(await rowsIn(project, 'out')).toEqual([{ _id: '1', document: null }]);
  expectError(await masking({ _id: null }).run(), 1, 'CONFIG_SOURCE_OPTION_UNSUPPORTED');
});

test('an unfinished run is not finished under another key', async () => {
  const scene = await Scene.of({ ...hiding, ...keyset, chunk_size: 1 }, people);
  await crashAt(scene, '^publish .*parquet', 2, { env });
  expectError(await scene.run([], { env: { KEY: `${key}2` } }), 5, 'STATE_INTERRUPTED_RUN_OWNER_MISMATCH');
  expect(await everythingWritten(scene, await scene.delivers([1, 2], [], { env }))).not.toContain(marker);
});
