import { Claim } from '../dataset/claim.ts';
import { messageOf, RivetError } from '../errors/rivet-error.ts';
import { listBuckets, type Partitioning } from '../plan/buckets.ts';
import { describeExport } from '../plan/describe-export.ts';
import { type ExportUnit, partitionUnit, targetOf } from '../plan/unit.ts';
import { dropNote, readNotes, saveNotes } from '../state/notes.ts';
import { Connection } from './connection.ts';
import { causeOf } from './interruption.ts';
import { newOutcome, type RunReport, reportOf } from './report.ts';
import { Retrier } from './retry.ts';
import type { RunContext } from './run.ts';
import { exportLog, retryWindowMs, runExport } from './run-export.ts';

/** Empty periods get a manifest too, so that one whose rows have gone says so; but not more than this many in a row. */
const longestGap = 366;

/** Runs one export for each calendar period. A retry leaves out those that the failed run had delivered. */
export async function runPartitions(
  parent: ExportUnit,
  partitioning: Partitioning,
  context: RunContext,
): Promise<RunReport[]> {
  const { state, flags, signal } = context;
  const outcome = newOutcome(parent.name);
  const reports: RunReport[] = [];
  try {
    await Claim.hold(
      targetOf(parent, outcome.startedAt),
      { ...context, ...parent.config, log: exportLog(parent.name, context.log), lockWait: flags.lockWait },
      async ({ owner, nonce }) => {
        const { partitions: unfinished } = await readNotes(state, owner);
        if (flags.resume && !flags.force && !unfinished) {
          throw new RivetError(
            'CLI_OPTION_UNSUPPORTED',
            'There is no unfinished run to resume. Run without --resume, or add --force.',
          );
        }
        const isRetry = unfinished && (flags.resume || Date.now() - Date.parse(unfinished.activeAt) < retryWindowMs);
        const familyRun = isRetry ? unfinished.familyRun : nonce;
        const noteActivity = (): Promise<void> =>
          state.write(saveNotes(owner, { partitions: { familyRun, activeAt: new Date().toISOString() } }));
        const units = await listPartitions({ ...parent, familyRun }, partitioning, context);
        if (!isRetry) await noteActivity();
        for (const unit of units) {
          signal.throwIfAborted();
          const report = await runExport(unit, { ...context, flags: { ...flags, resume: false } });
          reports.push(report);
          if (report.status === 'success' && report.bytes_read > 0) await noteActivity();
        }
        if (reports.some(({ status }) => status === 'failed')) return;
        await state.write([dropNote(owner, 'partitions')]).catch((thrown) => {
          context.log(
            'warn',
            `${parent.name}: a run within the next hour will be taken for a retry of this one. ${messageOf(thrown)}`,
          );
        });
      },
    );
  } catch (thrown) {
    return [...reports, reportOf(parent, outcome, { status: 'failed', error: causeOf(thrown, signal) })];
  }
  return reports.length > 0 ? reports : [reportOf(parent, outcome, { status: 'skipped' })];
}

export function listPartitions(
  parent: ExportUnit,
  partitioning: Partitioning,
  { log: outerLog, signal }: Pick<RunContext, 'log' | 'signal'>,
): Promise<ExportUnit[]> {
  const { tuning } = parent.settings;
  const log = exportLog(parent.name, outerLog);
  const connection = new Connection({ settings: parent.config.source, tuning, log, signal });
  const retrier = new Retrier(tuning, log);
  const list = (): Promise<ExportUnit[]> =>
    connection.use(async (source) => {
      retrier.hasConnected = true;
      const shape = await describeExport(source, parent.settings);
      const buckets = await listBuckets(source, { shape, where: [] }, partitioning, longestGap);
      return buckets.map((bucket) => partitionUnit(parent, bucket));
    });
  return retrier.run(signal, list).finally(() => connection.close());
}
