import { type RunMetrics, version } from '../../index.ts';
import { bytesText, countText, plural, timeText } from '../units.ts';
import { hasFailed, measureChart, measures, outcomeChart } from './charts.ts';
import { html, type Markup } from './markup.ts';
import { style } from './style.ts';

/** Keeps the bar of a lone run from filling its chart. */
const fewestSlots = 12;
const statuses = ['success', 'failed', 'interrupted', 'skipped', 'running'];

interface Series {
  name: string;
  /** Oldest first. */
  runs: RunMetrics[];
  latest: RunMetrics;
}

/** One page that needs no network and no script. `runs` is newest first. */
export function metricsPage(configName: string, runs: readonly RunMetrics[], now: Date): string {
  const all = seriesOf(runs);
  const slots = Math.max(fewestSlots, ...all.map((series) => series.runs.length));
  const headings = ['Export', 'Outcome', ...measures.map(({ name }) => name)].map((name) => html`<span>${name}</span>`);
  const table = html`<div class="headings">${headings}</div>${all.map((series) => exportSection(series, slots))}`;
  return html`<!doctype html>
    <html lang="en">
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
    <title>Runs of ${configName}</title>
    <style>${style}</style>
    <header><h1>Runs of ${configName}</h1><p>As of ${timeText(now.toISOString())}, by rivet ${version}</p></header>
    ${totals(all, runs)}
    <p class="legend">One bar is one run, the newest on the right. ${statuses.map((status) => html`<span><i class="${status}"></i>${status}</span>`)}</p>
    <main>${all.length > 0 ? table : html`<p class="empty">No run is recorded.</p>`}</main>
    <footer>Each chart goes from zero to its own highest value, and the figure in bold is the latest. Point at an
      outcome for that run's figures. Memory is that of the whole process. Times are in UTC.</footer>
    </html>
  `.text;
}

/** By name, with those whose latest run failed first. */
function seriesOf(runs: readonly RunMetrics[]): Series[] {
  const byName = new Map<string, Series>();
  for (const run of runs) {
    const series = byName.get(run.export_name) ?? { name: run.export_name, runs: [], latest: run };
    series.runs.unshift(run);
    byName.set(series.name, series);
  }
  const { compare } = new Intl.Collator('en', { numeric: true });
  return [...byName.values()].sort(
    (a, b) => Number(hasFailed(b.latest)) - Number(hasFailed(a.latest)) || compare(a.name, b.name),
  );
}

function totals(all: readonly Series[], runs: readonly RunMetrics[]): Markup {
  const sum = (key: 'total_rows' | 'bytes_written'): number => runs.reduce((total, run) => total + (run[key] ?? 0), 0);
  const failing = all.filter(({ latest }) => hasFailed(latest)).length;
  const tile = (label: string, figure: string, detail: string, alarms = false): Markup =>
    html`<div><dt>${label}</dt><dd><b class="${alarms && 'failed'}">${figure}</b> ${detail}</dd></div>`;
  return html`<dl>
    ${tile('Failing now', countText(failing), `of ${plural(all.length, 'export')}`, failing > 0)}
    ${tile('Failed runs', countText(runs.filter(hasFailed).length), `of ${plural(runs.length, 'run')}`)}
    ${tile('Rows delivered', countText(sum('total_rows')), '')}
    ${tile('Written', bytesText(sum('bytes_written')), '')}
  </dl>`;
}

function exportSection({ name, runs, latest }: Series, slots: number): Markup {
  const failures = runs.filter(hasFailed).reverse();
  const [newest] = failures;
  return html`<section>
    <div><h2>${name}</h2><p><b class="${latest.status}">${latest.status}</b>${latest.mode !== null && ` · ${latest.mode}`}</p></div>
    ${outcomeChart(runs, slots)}
    ${measures.map((measure) => measureChart(measure, runs, slots))}
    ${
      newest !== undefined &&
      html`<details><summary>${failures.length} of ${plural(runs.length, 'run')} failed${hasFailed(latest) && html`<span>: ${causeOf(newest)}</span>`}</summary>
        <ul>${failures.map((run) => html`<li><time>${timeText(run.run_at)}</time><span>${causeOf(run)}</span></li>`)}</ul>
      </details>`
    }
  </section>`;
}

function causeOf({ error_code: code, error_message: message }: RunMetrics): string {
  return code ? `[${code}] ${message}` : 'It died, and left no report.';
}
