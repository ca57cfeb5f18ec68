import type { Scenario } from '../comparison.ts';
import { rivet } from '../contenders.ts';
import { postgresFixtures } from '../fixtures/postgres.ts';
import { rowsOf, TABLES } from '../fixtures/tables.ts';

export const scenario: Scenario = async (scale) => {
  const { source } = await postgresFixtures(scale);
  const paged = { mode: 'chunked', chunk_by_key: 'id', chunk_size: Math.ceil(100_000 * scale), chunk_checkpoint: true };
  return TABLES.map((table) => {
    const rows = rowsOf(table, scale);
    const scan = rivet('full scan', rows, source, { table });
    const keyset = rivet('keyset', rows, source, { table, ...paged });
    // Smaller pages, so that `wide` too has work for every worker.
    const shared = { table, ...paged, chunk_size: Math.min(paged.chunk_size, Math.ceil(rows / 8)) };
    const two = rivet('keyset, 2 workers', rows, source, { ...shared, parallel: 2 });
    const four = rivet('keyset, 4 workers', rows, source, { ...shared, parallel: 4 });
    return {
      title: `Keyset with checkpoints, ${table}`,
      contenders: [scan, keyset, two, four],
      repeats: 3,
      targets: (of) => [
        { what: 'time against the full scan', value: of(keyset).wall / of(scan).wall, atMost: 1.25 },
        { what: 'peak MB', value: of(keyset).peakMb, atMost: 130 },
        { what: 'peak MB, 2 workers', value: of(two).peakMb, atMost: 130 + 60 },
        { what: 'peak MB, 4 workers', value: of(four).peakMb, atMost: 130 + 3 * 60 },
      ],
    };
  });
};
