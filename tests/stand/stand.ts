import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, chmodSync, mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Opens the folder that holds one run's servers and scratch files. Returns the function that stops and removes all. */
export function openStand(): () => Promise<void> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'rivet-')));
  chmodSync(folder, 0o755);
  process.env.RIVET_TEST_STAND = folder;
  const reaper = spawn(process.execPath, [join(import.meta.dirname, 'reaper.js'), folder], {
    detached: true,
    stdio: ['pipe', 'ignore', 'inherit'],
  });
  const ended = once(reaper, 'exit');
  return async () => {
    reaper.stdin.end();
    await ended;
  };
}

export function standFolder(): string {
  const folder = process.env.RIVET_TEST_STAND;
  if (!folder) throw new Error('the stand is not open; run tests through vitest');
  return folder;
}

/** A new empty folder, removed when the run ends. */
export function scratchFolder(label = 'scratch'): string {
  return mkdtempSync(join(standFolder(), `${label}-`));
}

/** Notes a process group or a mount for the reaper, or a skip for the closing report. */
export function note(list: 'pids' | 'mounts' | 'skips', line: string | number): void {
  appendFileSync(join(standFolder(), list), `${line}\n`);
}
