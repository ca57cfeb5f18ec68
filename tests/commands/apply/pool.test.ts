import { expect, test } from 'vitest';
import { splitLongest } from '../../../src/commands/apply/pool.ts';
import { wholeExport } from '../../../src/plan/unit.ts';
import { load } from '../../config/load.ts';

const splittable = { mode: 'chunked', chunk_by_key: 'id', parallel_safe: true };

test.for([
  ['all of a small pool', splittable, 1000, 2, 2],
  ['as many as bring it level with the next', splittable, 450, 8, 5],
  ['no more at three times the next', splittable, 300, 8, 1],
  ['no more unless parallel_safe', { ...splittable, parallel_safe: false }, 1000, 8, 1],
  ['no more if it follows a cursor', { ...splittable, keyset_incremental: true }, 1000, 8, 1],
  ['no more without a key', { parallel_safe: true }, 1000, 8, 1],
  ['no fewer than it has', { ...splittable, parallel: 6 }, 1000, 4, 6],
] as const)('--split gives the longest export %s', async ([, keys, durationMs, size, parallel]) => {
  const config = await load({ export: keys });
  const jobs = config.exports.flatMap((settings) =>
    [durationMs, 100].map((ms) => ({ unit: wholeExport(config, settings), durationMs: ms, workers: 1 })),
  );
  expect(splitLongest(jobs, size).jobs.map(({ unit }) => unit.settings.parallel)[0]).toBe(parallel);
});
