import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import type { Project } from '../../harness/project.ts';
import { mongoDatabase } from '../../stand/mongo.ts';
import { mysqlDatabase } from '../../stand/mysql.ts';
import { type PostgresDatabase, SCRAM_ROLE } from '../../stand/postgres.ts';
import { expectExport, exporting, postgresItems, slowly } from './exporting.ts';

const { password } = SCRAM_ROLE;
const expired = 'expired-t0ken-value';
let database: PostgresDatabase;

beforeAll(async () => {
  database = await postgresItems(5000);
});

const readerUrl = (): string => database.url.replace('postgres@', `${SCRAM_ROLE.user}@`);

function issuing(password_command: string[], source: object = {}, settings: object = {}): Project {
  return exporting({ type: 'postgres', url: readerUrl(), password_command, ...source }, settings);
}

const logins = {
  postgres: async () => readerUrl(),
  async mysql() {
    const { name, url, query } = await mysqlDatabase();
    await query(`CREATE TABLE items (id int PRIMARY KEY); INSERT INTO items VALUES (1);
      CREATE USER ${name} IDENTIFIED BY '${password}'; GRANT SELECT ON ${name}.* TO ${name}`);
    return url.replace('root@', `${name}@`);
  },
  async mongo() {
    const { url, db } = await mongoDatabase();
    await db.collection('items').insertOne({});
    await db.command({ createUser: 'reader', pwd: password, roles: ['read'] });
    await db.client.close();
    return url.replace('//', '//reader@');
  },
};

test.each(Object.entries(logins))('%s: an expired password is replaced, and neither is kept', async (type, url) => {
  const script = 'if [ -e asked ]; then echo "$FRESH"; else touch asked; echo "$STALE"; fi';
  const project = issuing(['sh', '-c', script], { type, url: await url() });
  const env = { FRESH: password, STALE: expired, RUST_LOG: 'debug' };
  const { stdout, stderr } = await project.runOk([], { env, cwd: project.path('..') });
  expect(stderr).toMatch(/Retry 1 of 2.*RIVET_SOURCE_CONNECT_FAILED.*may have expired/);
  expect(project.exists('asked')).toBe(true);
  expect(project.manifest().row_count).toBeGreaterThan(0);
  const written = [stdout, stderr, ...project.files().map((file) => readFileSync(project.path(file), 'latin1'))];
  expect(written.filter((text) => text.includes(password) || text.includes(expired))).toEqual([]);
});

test('each connection asks afresh, and the arguments meet no shell', async () => {
  const literal = '$(id); `id` *';
  const command = ['sh', '-c', 'echo "$0" >> calls; printf "%s\\r\\n" "$FRESH"', literal];
  const project = issuing(
    command,
    {},
    { mode: 'chunked', chunk_column: 'id', chunk_size: 500, parallel: 2, tuning: slowly },
  );
  await expectExport(project, 5000, { env: { FRESH: password } });
  const calls = project.read('calls').trimEnd().split('\n');
  expect(calls.length).toBeGreaterThan(1);
  expect(new Set(calls)).toEqual(new Set([literal]));
});

test.each([
  [['sh', '-c', `echo ${expired}; echo ${expired} >&2; exit 3`], 1, 'sh ended with status 3'],
  [['sh', '-c', 'exit 75'], 2, 'sh ended with status 75'],
  [[`echo ${expired}`], 1, 'echo cannot be started (ENOENT)'],
  [['true'], 1, 'true did not print exactly one line'],
  [['printf', `${expired}\\n\\n`], 1, 'printf did not print exactly one line'],
  [['yes'], 1, 'yes printed more than'],
])('the failure of %j is coded, and quotes no output', async (command, exitCode, message) => {
  const { code, stderr } = await issuing(command).run();
  expect(stderr).toContain(`[RIVET_SOURCE_PASSWORD_COMMAND_FAILED]`);
  expect(stderr).toContain(message);
  expect(stderr).not.toContain(expired);
  expect(code).toBe(exitCode);
});

test('a command that hangs is stopped', async () => {
  const { code, stderr } = await issuing(['sleep', '600'], {
    password_command_timeout_s: 1,
    tuning: { max_retries: 0 },
  }).run();
  expect(stderr).toContain('sleep did not end within 1 s');
  expect(code).toBe(2);
});
