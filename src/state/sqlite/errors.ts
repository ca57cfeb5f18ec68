import { closeSync, openSync } from 'node:fs';
import { devNull } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, RivetError, systemCode } from '../../errors/rivet-error.ts';

const primaryCodes: Record<number, string> = { 5: 'BUSY', 8: 'READONLY', 11: 'CORRUPT', 26: 'NOTADB' };
const patienceMs = 60_000;

/** SQLite's primary result code, or the system's. */
function codeOf(thrown: unknown): string | undefined {
  const extended = thrown instanceof Error && 'rawCode' in thrown ? thrown.rawCode : undefined;
  return typeof extended === 'number' ? primaryCodes[extended & 0xff] : systemCode(thrown);
}

export function isBusy(thrown: unknown): boolean {
  return codeOf(thrown) === 'BUSY';
}

/** Waits out other processes' locks. SQLite's own busy handler would block the event loop, signals included. */
export async function whenFree<T>(attempt: () => T | Promise<T>): Promise<T> {
  const deadline = performance.now() + patienceMs;
  for (let longest = 2; ; longest = Math.min(longest * 2, 50)) {
    try {
      return await attempt();
    } catch (thrown) {
      if (!isBusy(thrown) || performance.now() > deadline) throw thrown;
    }
    await sleep(Math.random() * longest);
  }
}

/** Runs `work`, and classes its failure as one of the file at `path`. */
export async function classed<T>(path: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (thrown) {
    throw thrown instanceof RivetError ? thrown : stateError(path, thrown);
  }
}

function stateError(path: string, cause: unknown): RivetError {
  const reason = messageOf(cause);
  switch (codeOf(cause)) {
    case 'CORRUPT':
    case 'NOTADB': {
      const remedy = 'Move it away, then rebuild progress from the destination.';
      return new RivetError('STATE_FILE_CORRUPT', `The state file ${path} is damaged: ${reason}. ${remedy}`, { cause });
    }
    case 'READONLY':
    case 'EACCES':
    case 'EPERM':
    case 'EROFS': {
      const remedy = 'Let this user write to it and to its directory, or set RIVET_STATE_URL.';
      return new RivetError('STATE_NOT_WRITABLE', `Cannot write ${path}: ${reason}. ${remedy}`, { cause });
    }
    case 'BUSY': {
      const message = `Another process has kept the state ${path} locked for ${patienceMs / 1000} s. End it, or retry.`;
      return new RivetError('STATE_BACKEND_FAILED', message, { cause, transient: 'lock' });
    }
    default: {
      if (!hasSpareDescriptors()) {
        const message = `Cannot open ${path}: the process has run out of file descriptors. Raise the limit (ulimit -n).`;
        return new RivetError('STATE_BACKEND_FAILED', message, { cause, transient: 'resources' });
      }
      const message = `The state file ${path} failed: ${reason}. Check the file, its permissions and the free space.`;
      return new RivetError('STATE_BACKEND_FAILED', message, { cause });
    }
  }
}

/** Whether a connection can have the descriptors it needs. SQLite does not pass on why a file would not open. */
export function hasSpareDescriptors(): boolean {
  const opened: number[] = [];
  try {
    while (opened.length < 10) opened.push(openSync(devNull, 'r'));
    return true;
  } catch (thrown) {
    return systemCode(thrown) !== 'EMFILE' && systemCode(thrown) !== 'ENFILE';
  } finally {
    for (const descriptor of opened) closeSync(descriptor);
  }
}
