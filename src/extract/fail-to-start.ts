import type { Claim } from '../dataset/claim.ts';
import { messageOf, type RivetError } from '../errors/rivet-error.ts';
import type { ExportUnit } from '../plan/unit.ts';
import { destinationKey } from '../state/location.ts';
import { recordRun, saveReport } from '../state/runs.ts';
import { type Outcome, reportOf } from './report.ts';

/** Puts a run that failed in recovery, as when the destination is out of reach, in the history. Then throws. */
export async function failToStart(unit: ExportUnit, claim: Claim, outcome: Outcome, error: RivetError): Promise<never> {
  const { nonce, owner, location, context } = claim;
  const report = reportOf(unit, outcome, { status: 'failed', error });
  const row = recordRun({
    nonce,
    runId: report.run_id,
    owner,
    location,
    prefix: destinationKey(location.destination),
    status: 'unstarted',
    startedAt: report.started_at,
    finishedAt: report.finished_at,
    logRecord: 0,
  });
  await context.state
    .write([row, saveReport(nonce, report)])
    .catch((thrown) => context.log('info', `The failure is not in the history: ${messageOf(thrown)}`));
  throw error;
}
