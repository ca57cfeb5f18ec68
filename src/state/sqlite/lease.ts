import { createHash } from 'node:crypto';
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { RivetError } from '../../errors/rivet-error.ts';
import type { Lease } from '../database.ts';
import { Connection } from './connection.ts';
import { classed, isBusy } from './errors.ts';

/**
 * Each lease is an open write transaction on an empty database of its own. SQLite makes that an OS lock which dies
 * with the process, passes to no child, and excludes other connections of the same process too.
 * The files stay: deleting one would let a second holder lock its successor.
 */
export class FileLeases {
  readonly #statePath: string;
  readonly #held = new Set<Connection>();

  constructor(statePath: string) {
    this.#statePath = statePath;
  }

  tryLease(exportName: string, source: string): Promise<Lease | undefined> {
    const digest = createHash('sha256')
      .update(JSON.stringify([exportName, source]))
      .digest('hex');
    const path = `${this.#statePath}.lease-${exportName.replace(/[^\w-]/g, '_').slice(0, 64)}-${digest.slice(0, 16)}`;
    return classed(path, () => {
      const lock = tryLock(path);
      return lock && this.#hold(lock, exportName);
    });
  }

  #hold(lock: Connection, exportName: string): Lease {
    const inode = (): bigint | undefined => statSync(lock.name, { bigint: true, throwIfNoEntry: false })?.ino;
    const locked = inode();
    const loss = new AbortController();
    this.#held.add(lock);
    return {
      lost: loss.signal,
      confirm: () =>
        classed(lock.name, () => {
          if (this.#held.has(lock) && inode() === locked) return;
          const message = `Export '${exportName}' no longer holds its lock file ${lock.name}. Leave that file in place, and retry.`;
          loss.abort(new RivetError('STATE_LEASE_LOST', message));
          loss.signal.throwIfAborted();
        }),
      release: async () => {
        this.#held.delete(lock);
        lock.close();
      },
    };
  }

  close(): void {
    for (const lock of this.#held) lock.close();
    this.#held.clear();
  }
}

function tryLock(path: string): Connection | undefined {
  // SQLite would open a read-only file without complaint, and then lock nothing.
  if (existsSync(path)) accessSync(path, constants.R_OK | constants.W_OK);
  const lock = new Connection(path, 'mode=rwc');
  try {
    // Not EXCLUSIVE, which two racing takers can both be refused.
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE');
    return lock;
  } catch (thrown) {
    lock.close();
    if (isBusy(thrown)) return undefined;
    throw thrown;
  }
}
