import type { RunMetrics } from '../../index.ts';
import { countText, durationText, timeText } from '../units.ts';
import { html, type Markup } from './markup.ts';

export interface Measure {
  name: string;
  of(run: RunMetrics): number | null;
  text(value: number): string;
}

export const measures: readonly Measure[] = [
  { name: 'Rows', of: (run) => run.total_rows, text: countText },
  { name: 'Duration', of: (run) => run.duration_ms, text: durationText },
  { name: 'Peak memory', of: (run) => run.peak_rss_mb, text: (megabytes) => `${countText(megabytes)} MB` },
];

// Each run has a slot of this width, and the browser stretches the drawing to its column.
const [slotWidth, barWidth, height] = [10, 8, 40];

/** One bar a run, from zero to the export's own highest value. `runs` is oldest first, and ends in the last slot. */
export function measureChart(measure: Measure, runs: readonly RunMetrics[], slots: number): Markup {
  const values = runs.map(measure.of);
  const highest = values.reduce((most: number, value) => Math.max(most, value ?? 0), 0);
  const paths = new Map<string, string>();
  for (const [at, run] of runs.entries()) {
    const value = measure.of(run);
    if (value === null) continue;
    const top = Math.max(1, Math.round((value / (highest || 1)) * height));
    const bar = `M${left(at, runs, slots)} ${height}v-${top}h${barWidth}v${top}z`;
    paths.set(run.status, (paths.get(run.status) ?? '') + bar);
  }
  const latest = values.at(-1) ?? null;
  const [latestText, highestText] = [latest === null ? 'unknown' : measure.text(latest), measure.text(highest)];
  return html`<figure class="measure">
    ${drawing(
      `${measure.name} of each run`,
      slots,
      [...paths].map(([status, path]) => html`<path class="${status}" d="${path}"/>`),
    )}
    <figcaption><small>${measure.name}</small>
      <span>${highest > 0 && highestText !== latestText && `max ${highestText}`}</span>
      <b>${latestText}</b></figcaption>
  </figure>`;
}

/** A mark for each run. Those that went wrong are taller, so that colour is not the only sign. */
export function outcomeChart(runs: readonly RunMetrics[], slots: number): Markup {
  const marks = runs.map((run, at) => {
    const size = hasFailed(run) ? height : height / 4;
    return html`<rect class="${run.status}" x="${left(at, runs, slots)}" y="${height - size}" width="${barWidth}" height="${size}"><title>${runText(run)}</title></rect>`;
  });
  const [first, last] = [runs[0], runs.at(-1)].map((run) => (run ? timeText(run.run_at).slice(0, -4) : ''));
  return html`<figure class="outcomes">${drawing('The outcome of each run', slots, marks)}
    <figcaption><span>${runs.length > 1 && `${first?.slice(0, 10)} to`} ${last ?? ''}</span></figcaption>
  </figure>`;
}

export function hasFailed({ status }: RunMetrics): boolean {
  return status === 'failed' || status === 'interrupted';
}

function runText(run: RunMetrics): string {
  const known = measures.flatMap(({ name, of, text }) => {
    const value = of(run);
    return value === null ? [] : `${name}: ${text(value)}`;
  });
  return [`${timeText(run.run_at)} ${run.status}`, ...known].join('\n');
}

function left(at: number, runs: readonly RunMetrics[], slots: number): number {
  return (slots - runs.length + at + 1) * slotWidth - barWidth;
}

function drawing(label: string, slots: number, shapes: Markup[]): Markup {
  return html`<svg role="img" aria-label="${label}" viewBox="0 0 ${slots * slotWidth} ${height}" preserveAspectRatio="none">${shapes}</svg>`;
}
