import { onTestFinished } from 'vitest';
import { sourceKey } from '../../src/config/endpoint.ts';
import { loadConfig } from '../../src/config/load-config.ts';
import { takeLease } from '../../src/dataset/take-lease.ts';
import type { Lease } from '../../src/state/database.ts';
import { openState } from '../../src/state/open-state.ts';
import type { Scene } from '../extract/scene.ts';

/** Holds the lease of the export `t`, as a live run would. */
export async function holdLease(scene: Scene): Promise<Lease> {
  const { source, directory } = await loadConfig(scene.path('rivet.yaml'));
  const log = (): void => {};
  const state = await openState({ directory, access: 'write', log, env: {} });
  onTestFinished(() => state.close());
  return takeLease({ export: 't', source: sourceKey(source) }, { state, log });
}
