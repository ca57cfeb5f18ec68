// Cleans up after a run of the stand when its stdin closes, which also happens if the run is killed.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';

const folder = process.argv[2];
const lines = (name) =>
  existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8').split('\n').filter(Boolean) : [];

function signalGroup(pid, signal) {
  try {
    process.kill(-pid, signal);
  } catch {
    // It has ended already.
  }
}

process.stdin.resume().on('close', () => {
  const pids = lines('pids').map(Number);
  // SIGQUIT first: PostgreSQL then ends its backends and frees its shared memory.
  for (const pid of pids) signalGroup(pid, 'SIGQUIT');
  setTimeout(
    () => {
      for (const pid of pids) signalGroup(pid, 'SIGKILL');
      for (const mount of lines('mounts')) spawnSync('umount', ['-l', mount]);
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
    pids.length > 0 ? 300 : 0,
  );
});
