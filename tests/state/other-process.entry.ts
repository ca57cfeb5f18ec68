// The program behind `otherProcess`: it opens a state, takes a lease if asked, answers, and stays until it is ended.
import { closeSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import { devNull } from 'node:os';
import type { RivetError } from '../../src/errors/rivet-error.ts';
import { openState } from '../../src/state/open-state.ts';
import type { Answer, Errand } from './other-process.ts';

// Loaded while this process may still read the checkout.
createRequire(import.meta.url)('libsql');

const NOBODY = 65534;
/** A connection that is collected gives up its locks. */
const kept: unknown[] = [];

function useUpDescriptors(spare: number): void {
  const opened: number[] = [];
  try {
    for (;;) opened.push(openSync(devNull, 'r'));
  } catch {
    for (const descriptor of opened.slice(0, spare)) closeSync(descriptor);
  }
}

async function perform(errand: Errand): Promise<Answer> {
  if (errand.unprivileged && process.getuid?.() === 0) process.setuid?.(NOBODY);
  if (errand.spareDescriptors !== undefined) useUpDescriptors(errand.spareDescriptors);
  const logged: string[] = [];
  const state = await openState({ ...errand, log: (_, message) => logged.push(message) });
  kept.push(state);
  const lease = errand.lease === undefined ? undefined : await state.tryLease(errand.lease, 'source');
  lease?.lost.addEventListener('abort', () => process.send?.({ error: lease.lost.reason.toJSON() }));
  return { logged, leased: lease !== undefined, rows: errand.query ? await state.query([errand.query]) : [] };
}

process.on('message', async (errand: Errand) => {
  process.send?.(await perform(errand).catch((error: RivetError) => ({ error: error.toJSON() })));
});
process.on('disconnect', () => process.exit());
process.send?.('ready');
