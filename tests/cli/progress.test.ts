import { createRequire } from 'node:module';
import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { Scene } from '../extract/scene.ts';
import { bareEnvironment } from '../harness/environment.ts';
import { CLI } from '../harness/project.ts';
import { command } from '../stand/command.ts';

const { Terminal } = createRequire(import.meta.url)('@xterm/headless');

const slow = { tuning: { batch_size: 500, throttle_ms: 150 } };
const sql = "CREATE TABLE t AS SELECT g AS id, repeat('x', 200) AS pad FROM generate_series(1, 5000) g; ANALYZE t";

/** What a terminal emulator shows after all of the output, scrollback included. */
async function screenAfter(output: string): Promise<string[]> {
  const terminal = new Terminal({ cols: 200, rows: 24, allowProposedApi: true });
  await new Promise((written) => terminal.write(output, written));
  const { active } = terminal.buffer;
  return Array.from({ length: active.length }, (_, at) => active.getLine(at).translateToString(true)).filter(Boolean);
}

test.for(['', '1'])(
  'H-012: on a terminal, warnings land above the bars and no bar is left; NO_COLOR=%s',
  async (noColor) => {
    const scene = await Scene.of({}, sql);
    const warns = {
      name: 'b',
      tuning: { ...slow.tuning, batch_size: 5000, max_batch_memory_mb: 1 },
      query: "SELECT * FROM t, repeat('y', 200) y",
    };
    scene.replace(slow, warns);
    const line = `'${process.execPath}' '${CLI}' run -c rivet.yaml --parallel-exports`;
    const env = { ...bareEnvironment(scene.folder), TERM: 'xterm', NO_COLOR: noColor };
    const output = await command('script', ['-qec', line, '/dev/null'], { cwd: scene.folder, env });
    expect(stripVTControlCharacters(output)).toMatch(/t +█+░+ +\d+% +[\d,]+ rows +[\d.k]+\/s +\d.* left/);
    expect(output).toContain('0 of 2 done, 2 running, 0 waiting');
    expect(output.includes('\x1b[33m')).toBe(noColor === '');
    const screen = await screenAfter(output);
    expect(screen.map((text) => /WARN rivet\] b|^[tb]: success|^2 succeeded/.exec(text)?.[0]).sort()).toEqual([
      '2 succeeded',
      'WARN rivet] b',
      'b: success',
      't: success',
    ]);
  },
);

test('through a pipe there are plain lines, and a name cannot steer the terminal', async () => {
  const scene = await Scene.of({ ...slow, table: '"a\x1b[2Jb"' }, sql);
  const { stderr } = await scene.run();
  expect(stderr).toMatch(/^t: failed after/);
  expect(stderr).not.toContain('\x1b');
});
