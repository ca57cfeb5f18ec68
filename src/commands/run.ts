import { availableParallelism } from 'node:os';
import { RivetError } from '../errors/rivet-error.ts';
import type { RunReport } from '../extract/report.ts';
import type { RunFlags } from '../extract/run.ts';
import type { ExportUnit } from '../plan/unit.ts';
import { type Batch, runInProcess } from './export-batch.ts';
import { openProject, type Project, type ProjectOptions, selectExports } from './project.ts';
import { type ParallelMode, type RunSummary, summarize } from './summary.ts';
import { type RunObserver, withBatch } from './with-batch.ts';

export interface RunOptions extends ProjectOptions, RunFlags, RunObserver {
  /** Runs only this export. */
  export?: string;
  /** Runs several exports at once, each in a thread or a process of its own. By default the config decides. */
  parallelExports?: 'threads' | 'processes';
  /** The caller will print to stdout itself, so no export may write there. */
  reserveStdout?: boolean;
}

/** Runs a config's exports. Exports fail on their own: such a failure is in the summary, and is not thrown. */
export async function run(options: RunOptions): Promise<RunSummary> {
  const startedAt = new Date();
  const project = await openProject(options);
  const units = selectExports(project, options.export);
  const printing = units.find(({ settings }) => settings.destination.type === 'stdout');
  if (printing && options.reserveStdout) {
    const message = `'${printing.name}' writes its rows to stdout, so the summary cannot go there. Use --summary-output.`;
    throw new RivetError('CLI_OPTION_UNSUPPORTED', message);
  }
  const { resume, force, strict, validate } = options;
  const mode = parallelMode(project, units, options);
  const reports = await withBatch(
    project,
    { units, flags: { resume, force, strict, validate }, observer: options },
    (batch) => (mode === 'sequential' ? runInProcess(units, batch) : runAtOnce(units, batch, mode)),
  );
  return summarize({ configPath: options.config, mode, startedAt }, reports);
}

function parallelMode({ config, log }: Project, units: ExportUnit[], options: RunOptions): ParallelMode {
  const configured = config.parallelExportProcesses ? 'processes' : config.parallelExports ? 'threads' : undefined;
  const wanted = options.parallelExports ?? configured;
  if (!wanted) return 'sequential';
  if (units.length < 2) {
    if (options.parallelExports) log('warn', 'Only one export is selected, so none run in parallel.');
    return 'sequential';
  }
  if (units.filter(({ settings }) => settings.destination.type === 'stdout').length > 1) {
    log('warn', 'Several exports write to stdout, so they run one after another.');
    return 'sequential';
  }
  return `parallel-${wanted}`;
}

/** The number at once is bounded, so that 500 exports do not open 500 connections to the source. */
async function runAtOnce(
  units: ExportUnit[],
  batch: Batch,
  mode: Exclude<ParallelMode, 'sequential'>,
): Promise<RunReport[]> {
  const { ExportWorker } = await import('./export-worker-handle.ts');
  const reports: RunReport[][] = [];
  const waiting = units.entries();
  const workers = Math.min(units.length, Math.max(4, availableParallelism()));
  const work = async (): Promise<void> => {
    const worker = new ExportWorker(mode, batch);
    for (const [index, unit] of waiting) reports[index] = await worker.run(unit);
    await worker.close();
  };
  await Promise.all(Array.from({ length: workers }, work));
  return reports.flat();
}
