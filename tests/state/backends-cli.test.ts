import { describe, expect, onTestFinished, test } from 'vitest';
import { duckdb, parquet } from '../harness/duckdb.ts';
import { Project } from '../harness/project.ts';
import { TcpProxy } from '../harness/proxy.ts';
import { databaseAt, type PostgresDatabase, postgresDatabase } from '../stand/postgres.ts';
import { PostgresSite, SqliteSite, type StateSite } from './sites.ts';

async function ordersProject(): Promise<{ project: Project; source: PostgresDatabase; proxy: TcpProxy }> {
  const source = await postgresDatabase();
  await source.query('CREATE TABLE orders AS SELECT generate_series(1, 3) AS id');
  const proxy = await TcpProxy.to(source.port);
  onTestFinished(() => proxy.close());
  const destination = { type: 'local', path: 'out' };
  const project = new Project({
    source: { type: 'postgres', url: databaseAt(proxy.port, source.name).url },
    exports: [
      { name: 'orders', table: 'orders', mode: 'incremental', cursor_column: 'id', format: 'parquet', destination },
    ],
  });
  return { project, source, proxy };
}

async function delivered(project: Project): Promise<unknown[]> {
  return (await duckdb(`SELECT id FROM ${parquet(project.path('out/*.parquet'))} ORDER BY id`)).map(({ id }) => id);
}

test('H-091 a misspelt RIVET_STATE_URL stops the run before it exports or makes a state', async () => {
  const { project } = await ordersProject();
  const outcome = await project.run([], { env: { RIVET_STATE_URL: 'postgre://127.0.0.1/state' } });
  expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining('RIVET_STATE_URL_SCHEME_UNSUPPORTED') });
  expect([project.exists('.rivet_state.db'), project.exists('out')]).toEqual([false, false]);
});

describe.each<[string, (folder: string) => Promise<StateSite>]>([
  ['SQLite', async (folder) => new SqliteSite(folder)],
  ['PostgreSQL through pgbouncer', PostgresSite.pooled],
])('%s', (_, createSite) => {
  test('H-096 H-097 a second run is refused while the first lives, and takes over at once when it is killed', async () => {
    const { project, source, proxy } = await ordersProject();
    const { env } = await createSite(project.folder);
    const stalled = proxy.stallAfter(1);
    const first = project.spawn(['run', '-c', 'rivet.yaml'], { env });
    await Promise.race([stalled, first.ended]);
    expect(await project.run([], { env })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('RIVET_STATE_RUN_IN_PROGRESS'),
    });
    first.child.kill('SIGKILL');
    await first.ended;
    proxy.resume();
    await project.runOk([], { env });
    await source.query('INSERT INTO orders VALUES (4)');
    await project.runOk([], { env });
    expect(await delivered(project)).toEqual([1, 2, 3, 4]);
  });

  test('H-092 a state from a newer version stops a run and `state show`, and nothing is written', async () => {
    const { project } = await ordersProject();
    const site = await createSite(project.folder);
    await site.execute('CREATE TABLE rivet_state_version AS SELECT 999 AS version');
    const before = await site.contents();
    for (const words of [['run'], ['state', 'show']]) {
      const outcome = await project.rivet([...words, '-c', 'rivet.yaml'], { env: site.env });
      expect(outcome).toMatchObject({ code: 5, stderr: expect.stringContaining('RIVET_STATE_SCHEMA_NEWER') });
    }
    expect([await site.contents(), project.exists('out')]).toEqual([before, false]);
  });

  test('H-102 `state vacuum` keeps the progress, and prints sizes only for a file', async () => {
    const { project } = await ordersProject();
    const { env } = await createSite(project.folder);
    await project.runOk([], { env });
    const vacuum = await project.rivet(['state', 'vacuum', '-c', 'rivet.yaml'], { env });
    expect([vacuum.code, /\d.*\d/.test(vacuum.stdout)]).toEqual([0, env.RIVET_STATE_URL === undefined]);
    expect((await project.rivet(['state', 'show', '-c', 'rivet.yaml'], { env })).stdout).toMatch(/orders\s+3\b/);
  });
});
