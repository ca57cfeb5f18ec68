import { oneLine, type Paint } from './terminal.ts';
import { clipped, padded, widthOf } from './text-width.ts';
import { compactText, countText, durationText, plural } from './units.ts';

/** A running export at one moment. */
export interface Activity {
  name: string;
  /** Absent until it has read a row. */
  rows?: number;
  estimatedRows?: number;
  /** Rows a second, of late. */
  rate?: number;
}

export interface Standing {
  running: Activity[];
  done: number;
  failed: number;
  waiting: number;
  elapsedMs: number;
}

const gap = '  ';
const nameWidths = { least: 12, most: 32 };
const barWidths = { least: 8, most: 30 };

/** Of fixed widths, so that nothing jumps as the figures change. A narrow window drops those of highest `rank` first. */
const figures: { width: number; rank: number; text(activity: Activity): string }[] = [
  { width: 4, rank: 1, text: percentText },
  { width: 16, rank: 0, text: rowsText },
  { width: 8, rank: 3, text: rateText },
  { width: 12, rank: 2, text: timeLeftText },
];

/** A bar for each running export, then the counts. No line is wider than the window, and there is room for all. */
export function statusLines(standing: Standing, window: { columns: number; rows: number }, paint: Paint): string[] {
  const shown = standing.running.slice(0, Math.max(0, window.rows - 1));
  const longest = Math.max(0, ...shown.map(({ name }) => widthOf(oneLine(name))));
  const widthFor = (rank: number): number =>
    figures.reduce((sum, figure) => sum + (figure.rank <= rank ? gap.length + figure.width : 0), 0);
  const rank = [3, 2, 1].find((most) => widthFor(most) + Math.min(longest, nameWidths.least) <= window.columns) ?? 0;
  const room = window.columns - widthFor(rank);
  const besideBar = room - gap.length - barWidths.least;
  const nameWidth = Math.min(longest, nameWidths.most, besideBar >= nameWidths.least ? besideBar : room);
  const barWidth = Math.min(barWidths.most, room - nameWidth - gap.length);
  const line = (activity: Activity): string =>
    [
      paint('bold', padded(clipped(oneLine(activity.name), nameWidth), nameWidth)),
      ...(barWidth >= barWidths.least ? [bar(shareOf(activity), barWidth, paint)] : []),
      ...figures
        .filter((figure) => figure.rank <= rank)
        .map(({ text, width }) => clipped(text(activity), width).padStart(width)),
    ].join(gap);
  return [...(room > 0 ? shown.map(line) : []), paint('dim', clipped(countsLine(standing), window.columns))];
}

/** The same facts for a log file. */
export function plainLine(activity: Activity): string {
  const facts = figures.map(({ text }) => text(activity)).filter(Boolean);
  return `${activity.name}: ${facts.join(', ')}`;
}

export function countsLine({ running, done, failed, waiting, elapsedMs }: Standing): string {
  const total = running.length + done + waiting;
  const counts = [
    `${countText(done)} of ${countText(total)} done${failed > 0 ? ` (${countText(failed)} failed)` : ''}`,
    `${running.length} running`,
    `${countText(waiting)} waiting`,
  ];
  return [...(total > 1 ? counts : []), `${clockText(elapsedMs)} elapsed`].join(', ');
}

/** Unknown without an estimate, and once the rows have outrun it. */
function shareOf({ rows = 0, estimatedRows }: Activity): number | undefined {
  return estimatedRows && rows <= estimatedRows ? rows / estimatedRows : undefined;
}

function bar(share: number | undefined, width: number, paint: Paint): string {
  if (share === undefined) return paint('dim', '·'.repeat(width));
  const filled = Math.floor(share * width);
  return paint('cyan', '█'.repeat(filled)) + paint('dim', '░'.repeat(width - filled));
}

function percentText(activity: Activity): string {
  const share = shareOf(activity);
  return share === undefined ? '' : `${Math.floor(share * 100)}%`;
}

function rowsText({ rows }: Activity): string {
  if (rows === undefined) return 'starting';
  return rows < 1e9 ? plural(rows, 'row') : `${compactText(rows)} rows`;
}

function rateText({ rate }: Activity): string {
  return rate === undefined ? '' : `${compactText(rate)}/s`;
}

function timeLeftText({ rows = 0, estimatedRows = 0, rate }: Activity): string {
  return rate && rows < estimatedRows ? `${clockText(((estimatedRows - rows) / rate) * 1000)} left` : '';
}

function clockText(ms: number): string {
  return durationText(Math.ceil(ms / 1000) * 1000).replace('.0s', 's');
}
