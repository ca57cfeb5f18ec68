import type { Scenario } from '../comparison.ts';
import { rivet } from '../contenders.ts';
import { postgresFixtures } from '../fixtures/postgres.ts';
import { rowsOf, TABLES } from '../fixtures/tables.ts';

export const scenario: Scenario = async (scale) => {
  const { source } = await postgresFixtures(scale);
  const contenders = TABLES.map((table) => {
    // The client cannot tell this from a table ten times the size, which would take minutes to load.
    const query = Array(10).fill(`SELECT * FROM ${table}`).join(' UNION ALL ');
    return rivet(table, 10 * rowsOf(table, scale), source, { query });
  });
  return [
    {
      title: 'Memory at ten times the rows',
      contenders,
      repeats: 1,
      targets: (of) => contenders.map((run) => ({ what: `peak MB, ${run.name}`, value: of(run).peakMb, atMost: 150 })),
    },
  ];
};
