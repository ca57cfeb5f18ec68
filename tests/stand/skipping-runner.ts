import { type RunnerTask, type RunnerTestSuite, TestRunner } from 'vitest';
import { note } from './stand.ts';
import { skipsAreAllowed } from './unavailable.ts';

/** Turns a missing program into a skip wherever it was asked for: in a test, in a hook, or at the top of a file. */
export default class SkippingRunner extends TestRunner {
  override onBeforeRunSuite(suite: RunnerTestSuite): Promise<void> {
    skipIfUnavailable(suite);
    return super.onBeforeRunSuite(suite);
  }

  override onAfterRunTask(test: RunnerTask): void {
    skipIfUnavailable(test);
    super.onAfterRunTask(test);
  }

  override onAfterRunSuite(suite: RunnerTestSuite): Promise<void> {
    skipIfUnavailable(suite);
    return super.onAfterRunSuite(suite);
  }
}

function skipIfUnavailable(task: RunnerTask): void {
  // Later errors come from clean-up hooks that found nothing set up.
  const cause = task.result?.errors?.[0];
  if (!skipsAreAllowed || !task.result || cause?.name !== 'Unavailable') return;
  note('skips', JSON.stringify({ what: task.file.name, why: cause.message }));
  task.mode = 'skip';
  task.result.state = 'skip';
  task.result.errors = undefined;
}
