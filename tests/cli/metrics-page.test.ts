import { expect, test } from 'vitest';
import { metricsPage } from '../../src/cli/metrics-page/page.ts';
import type { RunMetrics } from '../../src/index.ts';

const now = new Date('2030-01-02Z');

function run(changes: Partial<RunMetrics>): RunMetrics {
  return {
    export_name: 'orders',
    run_id: 'orders_1',
    run_at: '2030-01-01T02:00:00.000Z',
    duration_ms: 1000,
    total_rows: 100,
    peak_rss_mb: 90,
    status: 'success',
    error_message: null,
    error_code: null,
    tuning_profile: 'fast',
    format: 'parquet',
    mode: 'full',
    files_produced: 1,
    bytes_written: 2048,
    retries: 0,
    validated: null,
    schema_changed: false,
    ...changes,
  };
}

test('markup in a name or an error stays text, and the page loads nothing', () => {
  const hostile = `"'></title></svg><script>alert(1)</script><img src=x>&amp;`;
  const failed = run({ export_name: hostile, status: 'failed', error_code: 'RIVET_X', error_message: hostile });
  const page = metricsPage(hostile, [failed], now);
  expect(page).not.toMatch(/<(?:script|img|link|iframe)|https?:|url\(|&amp;/);
  const decoded = page.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
  expect(decoded).toContain(`<h2>${hostile}</h2>`);
  expect(decoded).toContain(`[RIVET_X] ${hostile}`);
});

test('bars go from oldest to newest, in proportion, and an unknown value has none', () => {
  const newestFirst = [100, null, 25, 50].map((rows) => run({ total_rows: rows }));
  const [, rows = ''] = /"Rows of each run".*? d="(.*?)"/.exec(metricsPage('c', newestFirst, now)) ?? [];
  const bars = [...rows.matchAll(/M(\d+) \d+v-(\d+)/g)].map(([, x, height]) => [Number(x), Number(height)]);
  expect(bars).toEqual([
    [82, 20],
    [92, 10],
    [112, 40],
  ]);
});

test('exports whose latest run failed come first, and the rest by name', () => {
  const runs = [
    run({ export_name: 't10' }),
    run({ export_name: 't9' }),
    run({ export_name: 'z', status: 'interrupted' }),
    run({ export_name: 't10', status: 'failed' }),
  ];
  expect(metricsPage('c', runs, now).match(/(?<=<h2>)\w+/g)).toEqual(['z', 't9', 't10']);
});
