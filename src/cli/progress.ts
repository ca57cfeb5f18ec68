import type { RowsRead, RunReport } from '../index.ts';
import type { Terminal } from './terminal.ts';
import { bytesText, countText, durationText, plural } from './units.ts';

const repaintMs = { interactive: 100, plain: 10_000 };
const barWidth = 20;

interface Reading extends RowsRead {
  /** The first sighting, from which the rate is taken. */
  since: { at: number; rows: number };
}

/** Shows the exports that are reading: as bars on a terminal, and as a plain line now and then elsewhere. */
export class Progress {
  private readonly reading = new Map<string, Reading>();
  private readonly timer: NodeJS.Timeout;

  constructor(private readonly terminal: Terminal) {
    this.timer = setInterval(() => this.paint(), repaintMs[terminal.isInteractive ? 'interactive' : 'plain']).unref();
  }

  readonly onProgress = (progress: RowsRead): void => {
    const since = this.reading.get(progress.export)?.since ?? { at: performance.now(), rows: progress.rows };
    this.reading.set(progress.export, { ...progress, since });
  };

  readonly onReport = (report: RunReport): void => {
    this.reading.delete(report.export_name);
    if (this.terminal.isInteractive) this.paint();
    this.terminal.note(endLine(report));
  };

  stop(): void {
    clearInterval(this.timer);
    this.terminal.showStatus([]);
  }

  private paint(): void {
    const { isInteractive } = this.terminal;
    const lines = [...this.reading.values()].map((reading) => readingLine(reading, isInteractive));
    if (isInteractive) this.terminal.showStatus(lines);
    else for (const line of lines) this.terminal.note(line);
  }
}

function readingLine({ export: name, rows, estimatedRows, since }: Reading, withBar: boolean): string {
  const rate = ((rows - since.rows) * 1000) / Math.max(performance.now() - since.at, 1);
  const facts = [plural(rows, 'row'), `${countText(rate)}/s`];
  if (!estimatedRows || rows >= estimatedRows) return `${name}: ${facts.join(', ')}`;
  if (rate > 0) facts.push(`about ${durationText(((estimatedRows - rows) / rate) * 1000)} left`);
  const share = rows / estimatedRows;
  const bar = withBar ? `[${'#'.repeat(share * barWidth).padEnd(barWidth, '.')}] ` : '';
  return `${name}: ${bar}${Math.floor(share * 100)}%, ${facts.join(', ')}`;
}

function endLine(report: RunReport): string {
  const head = `${report.export_name}: ${report.status}`;
  const took = durationText(report.duration_ms);
  if (report.status === 'skipped') return `${head}, no rows, ${took}`;
  if (report.status === 'failed') {
    return `${head} after ${took}${report.resume_command ? `. To continue it: ${report.resume_command}` : ''}`;
  }
  const { total_rows: rows, files_produced: files, bytes_written: bytes } = report;
  const validated = report.validation?.passed ? ', validated' : '';
  return `${head}, ${plural(rows, 'row')} in ${plural(files, 'file')} (${bytesText(bytes)}), ${took}${validated}`;
}
