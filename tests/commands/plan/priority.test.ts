import { expect, test } from 'vitest';
import { campaignOf, recommend, type Signals } from '../../../src/commands/plan/priority.ts';

const schedule = { parallelSafe: false, reconcileRequired: false };
const plain: Signals = {
  name: 'a',
  schedule,
  mode: 'keyset',
  verdict: 'acceptable',
  rows: 1e6,
  chunks: 1,
  history: [],
};
const troubled = [{ status: 'failed', retries: 3, duration_ms: 600_000 }] as const;

test.for<[Partial<Signals>, number, number, string]>([
  [{}, 50, 3, 'medium'],
  [{ rows: 99_999, mode: 'full' }, 67, 2, 'low'],
  [{ rows: undefined, mode: 'full', verdict: 'degraded' }, 36, 3, 'medium'],
  [{ mode: 'incremental', cursor: 'strong', verdict: 'efficient' }, 76, 1, 'medium'],
  [{ mode: 'incremental', cursor: 'fallback' }, 36, 3, 'medium'],
  [{ mode: 'timewindow', days: 7 }, 56, 2, 'medium'],
  [{ rows: 1e7, chunks: 7 }, 35, 3, 'high'],
  [{ rows: 1e7, chunks: 11, density: 0.01, verdict: 'unsafe' }, 0, 4, 'very_high'],
  [{ history: [...troubled] }, 33, 4, 'medium'],
])('%j scores %i', ([signals, score, wave, cost]) => {
  const expected = { priority_score: score, recommended_wave: wave, cost_class: cost };
  expect(recommend({ ...plain, ...signals })).toMatchObject(expected);
});

test('only heavy exports that share a source group are isolated', () => {
  const exports = [
    ['a', 1e8, 'replica'],
    ['b', 1e8, 'replica'],
    ['light', 10, 'replica'],
    ['alone', 1e8, 'primary'],
    ['ungrouped', 1e8, undefined],
  ] as const;
  const campaign = campaignOf(
    exports.map(([name, rows, sourceGroup]) =>
      recommend({ ...plain, name, rows, schedule: { ...schedule, sourceGroup } }),
    ),
  );
  expect(campaign.ordered_exports.filter((one) => one.isolate_on_source).map((one) => one.export_name)).toEqual([
    'a',
    'b',
  ]);
  expect(campaign.source_group_warnings).toEqual([expect.stringContaining("a, b are heavy and share 'replica'")]);
});
