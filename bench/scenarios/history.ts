import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { failureOf, type Manifest, run } from '../../src/index.ts';
import { TcpProxy } from '../../tests/harness/proxy.ts';
import { databaseAt, type PostgresDatabase } from '../../tests/stand/postgres.ts';
import { cached } from '../../tests/stand/programs.ts';
import type { Contender, Scenario } from '../comparison.ts';
import { configure, rivetRun } from '../contenders.ts';
import { postgresFixtures } from '../fixtures/postgres.ts';
import { parquetOutput } from '../measure.ts';

// Keys come from the clock, so on a new server they still lie past the cursor of a cached history.
const TABLE = 'CREATE TABLE events (id bigint PRIMARY KEY DEFAULT extract(epoch FROM clock_timestamp()) * 1e6)';
const NEXT_ROW = 'DELETE FROM events; INSERT INTO events DEFAULT VALUES';
const EXPORT = { table: 'events', mode: 'incremental', cursor_column: 'id' };

export const scenario: Scenario = async (scale) => {
  const database = await postgresFixtures(scale);
  await database.query(TABLE);
  const runs = Math.ceil(10_000 * scale);
  const long = await cached('bench-history', [`${runs}`], (project) => makeHistory(database, project, runs));
  // Beside the other, so that both are on one file system.
  const short = `${long}-short`;
  await makeHistory(database, short, 1);
  const young = await nextRun('after one run', database, short);
  const old = await nextRun(`after ${runs} runs or more`, database, long);
  return [
    {
      title: 'A one-row incremental run',
      contenders: [young, old],
      repeats: 11,
      // No growth is 1; the rest is the noise of the method.
      targets: (of) => [{ what: 'time with the long history', value: of(old).wall / of(young).wall, atMost: 1.15 }],
    },
  ];
};

/**
 * The runs are real, and each commits a row. They go through the library, to spare a process each. Progress belongs to
 * the source's port, so the project keeps one of its own, which a proxy leads to the server of the day.
 */
async function makeHistory(database: PostgresDatabase, project: string, runs: number): Promise<void> {
  if (runs > 1) console.error(`Making ${runs} earlier runs, once, in ${project}`);
  rmSync(project, { recursive: true, force: true });
  mkdirSync(project);
  const proxy = await TcpProxy.to(database.port);
  writeFileSync(join(project, 'port'), `${proxy.port}`);
  const config = configure(project, { type: 'postgres', url: databaseAt(proxy.port, database.name).url }, EXPORT);
  const writer = await database.connect();
  for (let done = 0; done < runs; done++) {
    await writer.query(NEXT_ROW);
    const summary = await run({ config });
    if (summary.total_rows !== 1) throw failureOf(summary) ?? new Error(`a run took ${summary.total_rows} rows`);
  }
  await Promise.all([writer.end(), proxy.close()]);
}

async function nextRun(name: string, database: PostgresDatabase, project: string): Promise<Contender> {
  await TcpProxy.to(database.port, Number(readFileSync(join(project, 'port'), 'utf8')));
  return {
    name,
    rows: 1,
    prepare: () => database.query(NEXT_ROW).then(() => rivetRun(join(project, 'rivet.yaml'))),
    output() {
      const { parts }: Manifest = JSON.parse(readFileSync(join(project, 'out/manifest.json'), 'utf8'));
      return parquetOutput(parts.map((part) => join(project, 'out', part.path)));
    },
  };
}
