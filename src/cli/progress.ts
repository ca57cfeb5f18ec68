import type { RowsRead, RunObserver, RunReport, Stage } from '../index.ts';
import { type Activity, countsLine, plainLine, type Standing, statusLines } from './progress-lines.ts';
import type { Terminal } from './terminal.ts';
import { bytesText, durationText, plural } from './units.ts';

const repaintMs = { interactive: 100, plain: 10_000 };
const rateWindowMs = 20_000;
const sampleEveryMs = 500;
/** Rows come in bursts. Only a longer silence than this is a stall, and lowers the rate. */
const stallMs = 5000;

interface Reading {
  latest: RowsRead;
  heardAt: number;
  /** Oldest first. The rate is taken from the first. */
  samples: { at: number; rows: number }[];
}

/** Shows the exports that are running: as bars on a terminal, and as plain lines now and then elsewhere. */
export class Progress implements RunObserver {
  private readonly stages = new Map<string, Stage>();
  private readonly readings = new Map<string, Reading>();
  private readonly failed = new Set<string>();
  private readonly startedAt = performance.now();
  private readonly timer: NodeJS.Timeout;

  constructor(private readonly terminal: Terminal) {
    this.timer = setInterval(() => this.paint(), repaintMs[terminal.isInteractive ? 'interactive' : 'plain']).unref();
  }

  readonly onStage = (exportName: string, stage: Stage): void => {
    this.stages.set(exportName, stage);
    this.readings.delete(exportName);
  };

  readonly onProgress = (latest: RowsRead): void => {
    const [name, now] = [this.exportOf(latest.export), performance.now()];
    const before = this.readings.get(name);
    // The count starts again for the next partition, and falls when a slice is retried.
    const continues = before?.latest.export === latest.export && before.latest.rows <= latest.rows;
    const samples = continues ? before.samples : [];
    if (now - (samples.at(-1)?.at ?? -Infinity) >= sampleEveryMs) samples.push({ at: now, rows: latest.rows });
    while (now - (samples[1]?.at ?? now) > rateWindowMs) samples.shift();
    this.readings.set(name, { latest, heardAt: now, samples });
  };

  readonly onReport = (report: RunReport): void => {
    const { terminal } = this;
    if (report.status === 'failed') this.failed.add(this.exportOf(report.export_name));
    terminal.note(endLine(report), report.status === 'failed' ? 'red' : undefined);
  };

  stop(): void {
    clearInterval(this.timer);
    this.terminal.showStatus([]);
  }

  /** A partition reports as `<export>__<period>`. */
  private exportOf(unitName: string): string {
    return this.stages.has(unitName) ? unitName : unitName.replace(/^(.*)__[^_].*$/s, '$1');
  }

  private paint(): void {
    const { terminal } = this;
    const standing = this.standing();
    if (terminal.isInteractive) {
      terminal.showStatus(statusLines(standing, terminal.statusRoom, terminal.paint));
      return;
    }
    for (const activity of standing.running) terminal.note(plainLine(activity));
    if (this.stages.size > 1) terminal.note(countsLine(standing));
  }

  private standing(): Standing {
    const at = (wanted: Stage): string[] => [...this.stages].flatMap(([name, stage]) => (stage === wanted ? name : []));
    return {
      running: at('running').map((name) => activityOf(name, this.readings.get(name))),
      done: at('done').length,
      failed: this.failed.size,
      waiting: at('waiting').length,
      elapsedMs: performance.now() - this.startedAt,
    };
  }
}

function activityOf(name: string, reading: Reading | undefined): Activity {
  const since = reading?.samples[0];
  if (!reading || !since) return { name };
  const { export: unitName, rows, estimatedRows } = reading.latest;
  const spanMs = Math.max(reading.heardAt, performance.now() - stallMs) - since.at;
  const rate = spanMs < sampleEveryMs ? undefined : ((rows - since.rows) * 1000) / spanMs;
  return { name: unitName, rows, estimatedRows, rate };
}

function endLine(report: RunReport): string {
  const head = `${report.export_name}: ${report.status}`;
  const took = durationText(report.duration_ms);
  if (report.status === 'skipped') return `${head}, no rows, ${took}`;
  if (report.status === 'already_applied') {
    return `${head}, by run ${report.run_id} (${plural(report.total_rows, 'row')}). --force extracts it again.`;
  }
  if (report.status === 'failed') {
    return `${head} after ${took}${report.resume_command ? `. To continue it: ${report.resume_command}` : ''}`;
  }
  const { total_rows: rows, files_produced: files, bytes_written: bytes } = report;
  const validated = report.validation?.passed ? ', validated' : '';
  return `${head}, ${plural(rows, 'row')} in ${plural(files, 'file')} (${bytesText(bytes)}), ${took}${validated}`;
}
