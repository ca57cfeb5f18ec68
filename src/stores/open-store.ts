import { resolve } from 'node:path';
import type { Destination } from '../config/settings.ts';
import { CloudStore } from './cloud/store.ts';
import { LocalStore } from './local/store.ts';
import { stdoutStore } from './stdout.ts';
import type { Store, StoreOptions } from './store.ts';

/**
 * Opens a destination whose placeholders are expanded. It sends the store no request and holds no descriptor; cloud
 * destinations with the same settings share one client and its connections.
 */
export async function openStore(destination: Destination, options: StoreOptions): Promise<Store> {
  switch (destination.type) {
    case 'local':
      return new LocalStore(resolve(options.directory, destination.path));
    case 'stdout':
      return stdoutStore(options.signal);
    case 's3': {
      const { openS3 } = await import('./s3/bucket.ts');
      return new CloudStore(await openS3(destination), destination, options);
    }
    case 'gcs': {
      const { openGcs } = await import('./gcs/bucket.ts');
      return new CloudStore(openGcs(destination), destination, options);
    }
    case 'azure': {
      const { openAzure } = await import('./azure/bucket.ts');
      return new CloudStore(openAzure(destination, options.log), destination, options);
    }
  }
}
