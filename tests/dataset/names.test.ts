import { expect, test } from 'vitest';
import { newAttempt, newRunId } from '../../src/dataset/names.ts';

test('H-058: two runs of one process in one millisecond name their parts differently', () => {
  const now = new Date('2030-01-02T03:04:05.006Z');
  const run = { exportName: 't', runId: newRunId('t', now), layout: 'flat', partitioned: false } as const;
  const [first, second] = [newAttempt(run, now), newAttempt(run, now)];
  expect(run.runId).toBe(`t_20300102T030405.006_${process.pid}`);
  expect(first.stem).toMatch(new RegExp(`^t_20300102_030405_006_${process.pid}_[0-9a-f]{16}$`));
  expect(first.stem).not.toBe(second.stem);
});
