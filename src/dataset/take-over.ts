import { type Progress, saveProgress } from '../state/progress.ts';
import { moveHistory } from '../state/source-keys.ts';
import type { Claim } from './claim.ts';
import { newRunId } from './names.ts';
import { recover, tolerateIfForsaken } from './recovery.ts';

/**
 * Moves all that `former` has reached to `heir`, whose own progress is `present`. In each log the heir's record comes
 * first, so a crash in between loses no cursor.
 */
export async function takeOver(heir: Claim, present: Progress | null, former: Claim): Promise<Progress> {
  const { progress: reached, recordedAt } = await recover(former);
  if (recordedAt) await tolerateIfForsaken(former, recordedAt, () => former.open(recordedAt));
  const sequence = Math.max(reached?.sequence ?? 0, present?.sequence ?? 0) + 1;
  const none = {
    sequence,
    identity: null,
    cursor: null,
    binding: false,
    run_id: newRunId(heir.owner.export, new Date()),
  };
  const progress = reached?.identity ? { ...reached, sequence } : none;
  const handedOver = { ...none, binding: true };

  for (const dataset of former.datasets) {
    if (!dataset.log.latest) continue;
    await tolerateIfForsaken(heir, dataset.location, async () => {
      const inherited = await heir.open(dataset.location);
      // Whoever may commit the parts of an aborted attempt must be the only one who sets them aside.
      await inherited.setProgress('accept', heir.nonce, progress, [...inherited.aborted, ...dataset.aborted]);
      await dataset.setProgress('accept', former.nonce, handedOver, []);
    });
  }
  const location = recordedAt ?? heir.location;
  await heir.context.state.write([
    ...moveHistory(former.owner, heir.owner),
    saveProgress(heir.owner, progress, location),
    saveProgress(former.owner, handedOver, location),
  ]);
  return progress;
}
