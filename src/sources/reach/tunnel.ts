import type { SshSettings } from '../../config/settings.ts';
import { interrupted } from '../sql/errors.ts';
import { Bastion } from './bastion.ts';
import type { Dial } from './dial.ts';
import { TunnelSocket } from './tunnel-socket.ts';

/** This thread's SSH connections, by their settings. */
const bastions = new Map<string, Bastion>();

/** Waits for the SSH login, so that it does not count against the database's time to answer. */
export async function openTunnel(ssh: SshSettings, signal: AbortSignal | undefined): Promise<Dial> {
  if (signal?.aborted) throw interrupted();
  const bastion = liveBastion(ssh);
  const release = bastion.hold(() => {});
  let abort = (): void => {};
  try {
    await new Promise((resolve, reject) => {
      abort = () => reject(interrupted());
      signal?.addEventListener('abort', abort);
      bastion.ready.then(resolve, reject);
    });
  } finally {
    signal?.removeEventListener('abort', abort);
    release();
  }
  return (peer) => new TunnelSocket(() => liveBastion(ssh), peer);
}

function liveBastion(ssh: SshSettings): Bastion {
  const key = JSON.stringify(ssh);
  const known = bastions.get(key);
  const bastion = known && !known.failure ? known : new Bastion(ssh);
  bastions.set(key, bastion);
  return bastion;
}
