import { resolve } from 'node:path';
import type { Destination } from '../config/settings.ts';
import { RivetError } from '../errors/rivet-error.ts';
import { LocalStore } from './local/store.ts';
import { stdoutStore } from './stdout.ts';
import type { Store, StoreOptions } from './store.ts';

/** Opens a destination whose placeholders are expanded. Sends no request and holds no descriptor. */
export async function openStore(destination: Destination, options: StoreOptions): Promise<Store> {
  switch (destination.type) {
    case 'local':
      return new LocalStore(resolve(options.directory, destination.path));
    case 'stdout':
      return stdoutStore(options.signal);
    default:
      throw new RivetError('CONFIG_KEY_UNSUPPORTED', `This version cannot write to ${destination.type}.`);
  }
}
