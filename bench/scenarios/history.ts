import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { failureOf, type Manifest, run } from '../../src/index.ts';
import { scratchFolder } from '../../tests/stand/stand.ts';
import type { Contender, Scenario } from '../comparison.ts';
import { configure, rivetRun } from '../contenders.ts';
import { type PostgresFixtures, postgresFixtures } from '../fixtures/postgres.ts';
import { parquetOutput } from '../measure.ts';

export const scenario: Scenario = async (scale) => {
  const database = await postgresFixtures(scale);
  const young = await afterRuns(database, 'young', 1);
  const old = await afterRuns(database, 'old', Math.ceil(10_000 * scale));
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

/** The earlier runs are real, and each commits a row. They go through the library, to spare a process each. */
async function afterRuns(database: PostgresFixtures, table: string, runs: number): Promise<Contender> {
  console.error(`Making a history of ${runs}`);
  await database.query(`CREATE TABLE ${table} (id serial PRIMARY KEY)`);
  const addRow = `INSERT INTO ${table} DEFAULT VALUES`;
  const project = scratchFolder(table);
  const config = configure(project, database.source, { table, mode: 'incremental', cursor_column: 'id' });
  const writer = await database.connect();
  for (let done = 0; done < runs; done++) {
    await writer.query(addRow);
    const summary = await run({ config });
    if (summary.total_rows !== 1) throw failureOf(summary) ?? new Error(`a run took ${summary.total_rows} rows`);
  }
  await writer.end();
  return {
    name: `earlier runs: ${runs}`,
    rows: 1,
    prepare: () => database.query(addRow).then(() => rivetRun(config)),
    output() {
      const { parts }: Manifest = JSON.parse(readFileSync(join(project, 'out/manifest.json'), 'utf8'));
      return parquetOutput(parts.map((part) => join(project, 'out', part.path)));
    },
  };
}
