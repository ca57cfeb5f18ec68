import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import { plainLine, type Standing, statusLines } from '../../src/cli/progress-lines.ts';

const { Terminal } = createRequire(import.meta.url)('@xterm/headless');

const orders = { name: 'orders', rows: 250_000, estimatedRows: 1_000_000, rate: 12_345 };
const standing: Standing = {
  running: [
    orders,
    { name: '注文明細の履歴テーブルのとても長い名前です', rows: 7, rate: 3 },
    { name: 'outran\x1b[2J\nit', rows: 1_234_567_890, estimatedRows: 5, rate: 2_500_000 },
    { name: 'new' },
  ],
  done: 3,
  failed: 1,
  waiting: 493,
  elapsedMs: 61_000,
};
const plain = (_: string, text: string): string => text;

test('bars and figures line up, also beside wide characters', () => {
  expect(statusLines(standing, { columns: 99, rows: 23 }, plain).map((line) => line.trimEnd())).toEqual([
    'orders                            ████░░░░░░░░░░░░░   25%      250,000 rows   12.3k/s    1m 1s left',
    '注文明細の履歴テーブルのとても…   ·················                  7 rows       3/s',
    'outran it                         ·················               1.2G rows    2.5M/s',
    'new                               ·················                starting',
    '3 of 500 done (1 failed), 4 running, 493 waiting, 1m 1s elapsed',
  ]);
});

test('no line wraps in a terminal of any width', async () => {
  for (let columns = 2; columns <= 130; columns++) {
    const lines = statusLines(standing, { columns: columns - 1, rows: 23 }, plain);
    const terminal = new Terminal({ cols: columns, rows: 24, allowProposedApi: true });
    await new Promise((written) => terminal.write(lines.join('\r\n'), written));
    expect(terminal.buffer.active.cursorY, `${columns} columns`).toBe(lines.length - 1);
  }
});

test('a low window drops bars and keeps the counts', () => {
  const lines = statusLines(standing, { columns: 79, rows: 2 }, plain);
  expect(lines).toEqual([expect.stringMatching(/^orders/), expect.stringContaining('4 running')]);
});

test('a plain line has the same facts', () => {
  expect(plainLine(orders)).toBe('orders: 25%, 250,000 rows, 12.3k/s, 1m 1s left');
});
