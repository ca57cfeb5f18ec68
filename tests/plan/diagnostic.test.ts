import { expect, test } from 'vitest';
import { diagnosticOf } from '../../src/plan/diagnostic.ts';
import type { Evidence } from '../../src/plan/evidence.ts';
import { orderOf } from '../../src/plan/identity.ts';
import { chooseMethod } from '../../src/plan/method.ts';
import type { Shape } from '../../src/sources/source.ts';
import { load } from '../config/load.ts';

const type = { kind: 'int64' } as const;
const shape: Shape = {
  relation: { kind: 'table', table: { name: 't', quoted: false } },
  columns: [
    { field: { name: 'id', type, nativeType: 'bigint', fidelity: 'exact' }, sourceType: type, nullable: false },
  ],
  stream: 't',
  keys: [{ columns: ['id'], primary: true }],
};
const cursor = { mode: 'incremental', cursor_column: 'id', settle: 'auto' };
const ranges = { mode: 'chunked', chunk_column: 'id', chunk_checkpoint: true };
const thin = { range: [1n, 2_000_000n], size: 100_000n, count: 20n } satisfies Evidence['windows'];

test.each<[keys: object, found: Partial<Evidence>, advice: string, warning?: string]>([
  [cursor, { rows: 10_000_000, indexed: true }, 'efficient balanced 1'],
  [cursor, { rows: 10_000_001, indexed: true }, 'acceptable safe 1'],
  [{}, { rows: 99_999 }, 'acceptable balanced 1'],
  [{}, { rows: 1_000_000 }, 'degraded balanced 2'],
  [{ parallel: 33 }, { rows: 5_000_000 }, 'degraded safe 4'],
  [{ parallel: 34 }, { rows: 5_000_000 }, 'unsafe safe 4'],
  [{ ...ranges, parallel: 2 }, { rows: 6_000_000 }, 'degraded safe 1', 'each scan the whole table'],
  [ranges, { rows: 1000, indexed: true, windows: thin }, 'acceptable fast 1', 'under a tenth full'],
  [{ ...ranges, chunk_checkpoint: false }, { rows: 200_000, indexed: true }, 'acceptable fast 1', 'starts over'],
  [
    ranges,
    { rows: 2_000_000, indexed: true, windows: thin, estimate: { rowBytes: 4096 } },
    'acceptable balanced 2',
    '391 MB',
  ],
])('case %#: %j is graded by the first rule that fits', async (keys, found, advice, warning) => {
  const [settings] = (await load({ export: { ...keys } })).exports;
  if (!settings) throw new Error('the config has no export');
  const method = chooseMethod(settings.strategy, shape, {}, () => {});
  const known = { settings, shape, method, terms: orderOf(method), estimate: {}, indexed: false, remarks: [] };
  const { verdict, recommended_profile, recommended_parallel, warnings } = diagnosticOf({ ...known, ...found });
  expect(`${verdict} ${recommended_profile} ${recommended_parallel.level}`).toBe(advice);
  expect(warnings[0]?.message).toEqual(warning && expect.stringContaining(warning));
});
