import { loadConfig } from '../../src/config/load-config.ts';
import { openStore } from '../../src/stores/open-store.ts';
import type { Store, StoreOptions } from '../../src/stores/store.ts';
import { Project } from '../harness/project.ts';
import type { Place } from './destinations.ts';

export const MiB = 1024 * 1024;

/** The store that a config with this `destination:` block opens. `changes` to `undefined` remove keys. */
export async function open(
  place: Pick<Place, 'config' | 'env'>,
  changes: object = {},
  options: Partial<StoreOptions> = {},
): Promise<Store> {
  Object.assign(process.env, place.env);
  const project = new Project({
    source: { type: 'postgres', url: 'postgresql://127.0.0.1/unused' },
    exports: [{ name: 't', table: 't', format: 'csv', destination: { ...place.config, ...changes } }],
  });
  const { exports, directory } = await loadConfig(project.path('rivet.yaml'));
  const [{ destination }] = exports as [(typeof exports)[number]];
  return openStore(destination, { directory, log: () => {}, ...options });
}

/** Writes through one buffer that is overwritten after each call, as the formats do. */
export async function upload(store: Store, path: string, bytes: Buffer): Promise<void> {
  const file = store.upload(path);
  const reused = Buffer.alloc(700_001);
  for (let start = 0; start < bytes.length; start += reused.length) {
    const length = bytes.copy(reused, 0, start);
    await file.write([reused.subarray(0, length >> 1), Buffer.of(), reused.subarray(length >> 1, length)]);
    reused.fill(0);
  }
  await file.publish();
}

export async function listed(store: Store, prefix = ''): Promise<string[]> {
  const paths: string[] = [];
  for await (const { path } of store.list(prefix)) paths.push(path);
  return paths.sort();
}
