import { expect, test } from 'vitest';
import { expandDestination } from '../../src/config/placeholders.ts';

test.each([
  ['{export}/{table}/{date}/{date}', {}, 'orders/orders/2024-02-29/2024-02-29'],
  ['{partition}/{run_id}', { partition: 'day=2024', runId: 'r1' }, 'day=2024/r1'],
  ['{partition}/{run_id}/{other}', {}, '{partition}/{run_id}/{other}'],
  ['{export}', { export: '$&{date}' }, '$&{date}'],
])('%s is filled in one pass with the values at hand: %j', (path, values, expanded) => {
  const destination = { type: 'local', layout: 'flat', path } as const;
  expect(expandDestination(destination, { date: '2024-02-29', export: 'orders', ...values }).path).toBe(expanded);
});
