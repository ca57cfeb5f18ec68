import { Claim } from '../dataset/claim.ts';
import { newRunId } from '../dataset/names.ts';
import { type Recovered, recover, tolerateIfForsaken } from '../dataset/recovery.ts';
import { Connection } from '../extract/connection.ts';
import { exportLog } from '../extract/run-export.ts';
import { describeExport } from '../plan/describe-export.ts';
import { identityOf } from '../plan/identity.ts';
import { chooseMethod } from '../plan/method.ts';
import { type ExportUnit, targetOf } from '../plan/unit.ts';
import type { StateDatabase } from '../state/database.ts';
import { dropNote } from '../state/notes.ts';
import { type Identity, type Progress, saveProgress } from '../state/progress.ts';
import { recordRun, saveReport } from '../state/runs.ts';
import { type Project, withState } from './project.ts';

/** What a state command did to one export. */
export interface StateChange {
  export_name: string;
  message: string;
}

export interface Claimed {
  unit: ExportUnit;
  claim: Claim;
  recovered: Recovered;
}

const statuses = { reset: 'reset', accept: 'accepted', restore: 'restored' } as const;

/** Changes each unit under its lease and after recovery, as a run would. `change` says what it did, if anything. */
export function changeEach(
  project: Project,
  select: (state: StateDatabase) => Promise<ExportUnit[]>,
  change: (claimed: Claimed) => Promise<string | undefined>,
): Promise<StateChange[]> {
  return withState(project, 'write', async (state) => {
    const changes: StateChange[] = [];
    for (const unit of await select(state)) {
      const context = {
        ...project,
        state,
        directory: project.config.directory,
        log: exportLog(unit.name, project.log),
      };
      const message = await Claim.hold(targetOf(unit, new Date()), context, async (claim) =>
        change({ unit, claim, recovered: await recover(claim) }),
      );
      if (message) changes.push({ export_name: unit.name, message });
    }
    return changes;
  });
}

/** Commits new progress in the prefix that held the old and in the present one, so that nothing revives the old. */
export async function replaceProgress(
  { unit, claim, recovered }: Claimed,
  kind: keyof typeof statuses,
  position: Pick<Progress, 'identity' | 'cursor'>,
): Promise<void> {
  const { owner, nonce, location } = claim;
  const now = new Date();
  const { progress: before, recordedAt } = recovered;
  const runId = newRunId(unit.name, now);
  const progress = {
    sequence: (before?.sequence ?? 0) + 1,
    ...position,
    binding: position.identity !== null,
    run_id: runId,
  };
  const present = await claim.open(location);
  if (recordedAt) {
    await tolerateIfForsaken(claim, recordedAt, async () => {
      const earlier = await claim.open(recordedAt);
      if (earlier !== present && earlier.log.latest) await earlier.setProgress(kind, nonce, progress);
    });
  }
  await present.setProgress(kind, nonce, progress);
  const [startedAt, status, logRecord] = [now.toISOString(), statuses[kind], present.log.end];
  await claim.context.state.write([
    saveProgress(owner, progress, location),
    dropNote(owner, 'unsettled'),
    recordRun({
      nonce,
      runId,
      owner,
      location,
      prefix: present.store.uri,
      status,
      startedAt,
      finishedAt: startedAt,
      logRecord,
    }),
    saveReport(nonce, { before, after: progress }),
  ]);
}

/** Asks the source what the export reads now. */
export async function presentIdentity({ settings, config }: ExportUnit, { log, signal }: Project): Promise<Identity> {
  const connection = new Connection({ settings: config.source, tuning: settings.tuning, log, signal });
  const shape = await connection.use((source) => describeExport(source, settings));
  await connection.close();
  return identityOf(settings, shape, chooseMethod(settings.strategy, shape, {}, log));
}
