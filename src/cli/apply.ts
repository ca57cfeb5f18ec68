import type { Command } from 'commander';
import { apply } from '../index.ts';
import { type ConfigFlags, paramOption, projectOptions, wholeNumber } from './flags.ts';
import { Progress } from './progress.ts';
import { deliverSummary, type SummaryFlags } from './run.ts';
import type { Terminal } from './terminal.ts';

interface ApplyFlags extends Omit<ConfigFlags, 'config'>, SummaryFlags {
  force?: boolean;
  resume?: boolean;
  parallelExportProcesses?: boolean;
  pool?: number;
  split?: boolean;
}

export function addApplyCommand(program: Command, terminal: Terminal): void {
  program
    .command('apply')
    .description('run a sealed plan, or the exports of a config in waves')
    .addHelpText('after', '\nExample:\n  rivet apply plan.json\n  rivet apply rivet.yaml --pool 4')
    .argument('<file>', 'a plan, or a config if it ends in .yaml or .yml')
    .addOption(paramOption())
    .option('--force', 'of a plan: apply it although it is stale or has been applied')
    .option('--resume', 'of a config: leave out the exports that are complete')
    .option('--parallel-export-processes', 'of a config: run the parallel_safe exports of a wave at once')
    .option('--pool <n>', 'of a config: ignore waves, and keep this many workers busy', wholeNumber)
    .option('--split', 'with --pool: give several workers to an export that would outlast the others')
    .option('--summary-output <path>', 'write the summary to this file as JSON, also when an export fails')
    .option('--json', 'print the summary as JSON')
    .action(async (file: string, flags: ApplyFlags) => {
      const { force, resume, parallelExportProcesses, pool, split } = flags;
      const progress = new Progress(terminal);
      const summary = await apply({
        ...projectOptions({ ...flags, config: file }, terminal),
        file,
        force,
        resume,
        parallelExportProcesses,
        pool,
        split,
        reserveStdout: flags.json,
        onSchedule: (line) => terminal.note(line),
        onStage: progress.onStage,
        onProgress: progress.onProgress,
        onReport: progress.onReport,
      }).finally(() => progress.stop());
      await deliverSummary(summary, flags, terminal);
    });
}
