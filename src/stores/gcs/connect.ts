import { Storage } from '@google-cloud/storage';
import { type AuthClient, GoogleAuth, PassThroughClient } from 'google-auth-library';
import type { Destination } from '../../config/settings.ts';
import { stallLimitMs } from '../cloud/send.ts';
import { sharedClients } from '../cloud/shared-clients.ts';

export type GcsDestination = Extract<Destination, { type: 'gcs' }>;

interface Settings {
  endpoint?: string;
  keyFile?: string;
  anonymous: boolean;
  timeout: number;
}

const storageFor = sharedClients(({ endpoint, keyFile, anonymous, timeout }: Settings) => {
  const authClient = new GoogleAuth<AuthClient>({
    keyFile,
    authClient: anonymous ? new PassThroughClient() : undefined,
    scopes: 'https://www.googleapis.com/auth/devstorage.read_write',
    // No request needs a project. Without one, the library runs gcloud and asks the metadata server for it.
    projectId: 'unused',
    clientOptions: { transporterOptions: { timeout } },
  }) as GoogleAuth;
  const retryOptions = { autoRetry: false };
  const storage = new Storage({
    apiEndpoint: endpoint,
    authClient,
    useAuthWithCustomEndpoint: true,
    retryOptions,
    timeout,
  });
  // The SDK takes no signal, so its own time limit frees a stalled socket; starting an upload heeds it only from here.
  storage.interceptors.push({ request: (options) => ({ ...options, timeout }) as typeof options & { uri: string } });
  return storage;
});

export function connect({ endpoint, credentials }: GcsDestination): Storage {
  const keyFile = credentials.kind === 'file' ? credentials.path : undefined;
  return storageFor({ endpoint, keyFile, anonymous: credentials.kind === 'anonymous', timeout: stallLimitMs() });
}
