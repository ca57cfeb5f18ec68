import { sourceKey } from '../config/endpoint.ts';
import { setAsideAborted, tolerateIfForsaken } from '../dataset/recovery.ts';
import { followsCursor } from '../plan/method.ts';
import { commandFor, type ExportUnit } from '../plan/unit.ts';
import { type Checkpoint, endCheckpoint, readCheckpoint } from '../state/checkpoints.ts';
import type { StateDatabase } from '../state/database.ts';
import { retireFormerKeys } from './accept-source.ts';
import { type Claimed, changeEach, replaceProgress, type StateChange } from './change-state.ts';
import { openProject, type ProjectOptions } from './project.ts';
import { storedUnits } from './state-units.ts';

/** Drops an export's cursor and keyset progress. Its committed parts stay, so the next run adds to them. */
export async function resetProgress(options: ProjectOptions & { export: string }): Promise<StateChange[]> {
  const project = await openProject(options, { tables: 'state' });
  const select = (state: StateDatabase): Promise<ExportUnit[]> => storedUnits(project, state, options.export);
  return changeEach(project, select, async (claimed) => {
    const { unit, recovered, claim } = claimed;
    const checkpoint = recovered.unfinished?.checkpoint;
    const abandoned = checkpoint?.terms.mode === 'keyset' ? await abandon(claimed, checkpoint) : undefined;
    if (checkpoint && !abandoned) {
      claim.context.log(
        'warn',
        `${checkpoint.runId} stays unfinished. \`${commandFor('state reset-chunks', unit)}\` gives it up.`,
      );
    }
    if (!recovered.progress?.identity && !followsCursor(unit.settings.strategy)) return abandoned;
    await retireFormerKeys(claimed);
    await replaceProgress(claimed, 'reset', { identity: null, cursor: null });
    return 'The cursor is dropped. The next run exports every row again, beside the parts that are there.';
  });
}

/** Gives up the unfinished checkpointed run of an export, or of every export when none is named. */
export async function resetChunks(options: ProjectOptions & { export?: string }): Promise<StateChange[]> {
  const project = await openProject(options, { tables: 'state' });
  const source = sourceKey(project.config.source);
  const select = async (state: StateDatabase): Promise<ExportUnit[]> => {
    const units = await storedUnits(project, state, options.export);
    if (options.export !== undefined) return units;
    const checkpoints = await Promise.all(units.map(({ name }) => readCheckpoint(state, { export: name, source })));
    return units.filter((_, at) => checkpoints[at]?.status === 'in_progress');
  };
  return changeEach(project, select, async (claimed) => {
    const checkpoint = claimed.recovered.unfinished?.checkpoint;
    return checkpoint && abandon(claimed, checkpoint);
  });
}

async function abandon({ claim }: Claimed, { runId, location }: Checkpoint): Promise<string> {
  await claim.context.state.write([endCheckpoint(claim.owner, runId, 'abandoned')]);
  await tolerateIfForsaken(claim, location, async () => {
    const dataset = await claim.open(location);
    await setAsideAborted(claim, dataset, dataset.aborted);
  });
  return `${runId} is given up, and its parts are under _quarantine/.`;
}
