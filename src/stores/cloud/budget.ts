import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';

const key = 'rivet:oneshot-pages';

/** Made by the first thread to load this module; every worker that it starts afterwards inherits it. */
const memory = (getEnvironmentData(key) as SharedArrayBuffer | undefined) ?? new SharedArrayBuffer(4);
setEnvironmentData(key, memory);
const held = new Int32Array(memory);

/** Counts one more page as held for a single-request upload, unless the process already holds `limit` of them. */
export function reservePage(limit: number): boolean {
  for (let seen = Atomics.load(held, 0); seen + 1 <= limit; seen = Atomics.load(held, 0)) {
    if (Atomics.compareExchange(held, 0, seen, seen + 1) === seen) return true;
  }
  return false;
}

export function releasePages(count: number): void {
  Atomics.sub(held, 0, count);
}
