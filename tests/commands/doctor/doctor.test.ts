import { readdirSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import type { DoctorFinding } from '../../../src/index.ts';
import { type Outcome, Project } from '../../harness/project.ts';
import { TcpProxy } from '../../harness/proxy.ts';
import { mongoDatabase } from '../../stand/mongo.ts';
import { mysqlDatabase } from '../../stand/mysql.ts';
import { throughPgbouncer } from '../../stand/pgbouncer.ts';
import { databaseAt, type PostgresDatabase, postgresDatabase, SCRAM_ROLE } from '../../stand/postgres.ts';
import { cloudDestinations, freshMinio } from '../../stores/destinations.ts';
import { StoreProxy } from '../../stores/store-proxy.ts';
import { check, contentsOf, projectOf } from '../check/checking.ts';

let database: PostgresDatabase;
let source: object;
beforeAll(async () => {
  database = await postgresDatabase();
  source = { type: 'postgres', url: database.url };
  await database.query('CREATE TABLE t AS SELECT 1 AS id');
});

function doctor(project: Project, env = {}, ...flags: string[]): Promise<Outcome> {
  return project.rivet(['doctor', '-c', 'rivet.yaml', ...flags], { env });
}

/** Each check as its name, then its error code or else its status. */
async function findings(project: Project, env = {}): Promise<Outcome & { checks: string[] }> {
  const outcome = await doctor(project, env, '--json');
  const report: { all_ok: boolean; checks: DoctorFinding[] } = JSON.parse(outcome.stdout);
  expect(report.all_ok).toBe(outcome.code === 0);
  for (const { ok, hint } of report.checks) expect(hint === undefined).toBe(ok);
  return { ...outcome, checks: report.checks.map(({ name, status, error }) => `${name} ${error?.code ?? status}`) };
}

const sound = ['config ok', 'source ok', 'state ok', 'destination ok'];

test.each([
  ['PostgreSQL', async () => source],
  ['MySQL', async () => ({ type: 'mysql', url: (await mysqlDatabase()).url })],
  ['MongoDB', async () => ({ type: 'mongo', url: (await mongoDatabase()).url, mongo: { page_size: 5 } })],
])('a sound %s project passes, and is left as it was', async (product, openSource) => {
  const project = projectOf(await openSource(), { a: {}, b: {} });
  const { code, stdout } = await doctor(project);
  expect(stdout).toMatch(/^(\[OK\] .*\n){4}\nNext: rivet check -c rivet.yaml\n$/);
  expect([code, stdout]).toEqual([0, expect.stringContaining(`logged in to ${product} `)]);
  expect(readdirSync(project.folder)).toEqual(['rivet.yaml']);
});

test('a state and a dataset that exist keep every byte', async () => {
  const project = projectOf(source, { t: {} });
  await project.runOk();
  const before = contentsOf(project);
  expect((await findings(project)).checks).toEqual(sound);
  expect(contentsOf(project)).toEqual(before);
});

test('pgbouncer is a warning, of doctor and of check', async () => {
  const project = projectOf({ type: 'postgres', url: (await throughPgbouncer(database)).url }, { t: {} });
  expect(await findings(project)).toMatchObject({ code: 0, checks: sound.toSpliced(2, 0, 'pooler warn') });
  expect(await check(project)).toMatchObject({ code: 0, stderr: expect.stringContaining('pgbouncer') });
});

test('a MySQL proxy that greets with its own connection id is a warning', async () => {
  const { port, name } = await mysqlDatabase();
  const relay = createServer((client) => {
    const server = connect(port, '127.0.0.1').on('error', () => client.destroy());
    client.on('error', () => server.destroy()).pipe(server);
    server.once('data', (greeting: Buffer) => {
      greeting.writeUInt32LE(2 ** 30, greeting.indexOf(0, 5) + 1);
      client.write(greeting);
      server.pipe(client);
    });
  });
  await new Promise<void>((listening) => relay.listen(0, '127.0.0.1', listening));
  onTestFinished(() => void relay.close());
  const url = `mysql://root@127.0.0.1:${(relay.address() as AddressInfo).port}/${name}`;
  expect((await findings(projectOf({ type: 'mysql', url }, { t: {} }))).checks).toContain('pooler warn');
});

test('a failed check hides no later one, and shows no password', async () => {
  const url = database.url.replace('postgres@', `${SCRAM_ROLE.user}:wrong-s3cret@`);
  const project = projectOf({ type: 'postgres', url_env: 'URL' }, { t: {} });
  project.write('out', 'a file');
  const { code, checks, stdout, stderr } = await findings(project, { URL: url });
  expect(checks).toEqual([
    'config ok',
    'source RIVET_SOURCE_CONNECT_FAILED',
    'state ok',
    'destination RIVET_DEST_WRITE_FAILED',
  ]);
  expect([code, stderr]).toEqual([1, expect.stringContaining('[RIVET_CLI_PREFLIGHT_FAILED]')]);
  expect(stdout + stderr).not.toContain('wrong-s3cret');
  expect((await doctor(project, { URL: url })).stdout).toMatch(/^\[FAIL\] source: .*\n +Hint /m);
});

test('a source that does not answer exits 2', async () => {
  const proxy = await TcpProxy.to(database.port);
  onTestFinished(() => proxy.close());
  proxy.refusing = true;
  const project = projectOf({ type: 'postgres', url: databaseAt(proxy.port, database.name).url }, { t: {} });
  expect(await doctor(project)).toMatchObject({ code: 2, stderr: expect.stringContaining('PREFLIGHT_UNVERIFIED') });
  expect(await check(project)).toMatchObject({ code: 2, stderr: expect.stringContaining('SOURCE_CONNECT_FAILED') });
});

test('a broken config is a failed check', async () => {
  expect(await findings(new Project('exports: ['))).toMatchObject({
    code: 1,
    checks: ['config RIVET_CONFIG_YAML_INVALID'],
  });
});

test.each([
  ['empty', 'SELECT', 'postgres', 'ok', 0],
  ['foreign', 'CREATE TABLE export_metrics ()', 'postgres', 'RIVET_STATE_FOREIGN', 5],
  ['newer', 'CREATE TABLE rivet_state_version AS SELECT 999 AS version', 'postgres', 'RIVET_STATE_SCHEMA_NEWER', 5],
  ['unwritable', 'SELECT', `${SCRAM_ROLE.user}:${SCRAM_ROLE.password}`, 'RIVET_STATE_NOT_WRITABLE', 1],
])('a shared state that is %s is judged without being touched', async (_, sql, login, finding, exit) => {
  const state = await postgresDatabase();
  await state.query(sql);
  const env = { RIVET_STATE_URL: state.url.replace('postgres@', `${login}@`) };
  const { code, checks } = await findings(projectOf(source, { t: {} }), env);
  expect([code, checks[2]]).toEqual([exit, `state ${finding}`]);
  expect(await state.query("SELECT FROM pg_class WHERE relname = 'rivet_run'")).toEqual([]);
});

test.each(cloudDestinations)('$name honours create-if-absent, and keeps no probe', async ({ fresh }) => {
  const place = await fresh();
  const project = projectOf(source, { t: { destination: place.config } });
  expect((await findings(project, place.env)).checks).toEqual(sound);
  expect(readdirSync(await place.download())).toEqual([]);
  await place.removeBucket();
  expect((await findings(project, place.env)).checks[3]).toBe('destination RIVET_DEST_CONTAINER_NOT_FOUND');
});

test('a store that overwrites in spite of the condition is said to have only the lease', async () => {
  const place = await freshMinio();
  const proxy = await StoreProxy.before(place);
  proxy.fault = ({ method }) => (method === 'PUT' && proxy.seen.length > 1 ? 200 : undefined);
  const project = projectOf(source, { t: { destination: { ...place.config, endpoint: proxy.endpoint } } });
  expect(await doctor(project, place.env)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^\[WARN\] destination: .*only the lease/m),
  });
});
