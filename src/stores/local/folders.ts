import { mkdir, open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { ignoring } from './errors.ts';

/** Makes the names in a folder durable. Windows and some network file systems have no such call. */
export async function syncFolder(folder: string): Promise<void> {
  if (process.platform === 'win32') return;
  const handle = await open(folder, 'r');
  try {
    await handle.sync().catch(ignoring('EINVAL', 'ENOTSUP', 'ENOSYS'));
  } finally {
    await handle.close();
  }
}

/** Creates a folder and its missing parents, durably. */
export async function makeFolder(folder: string): Promise<void> {
  const topmost = await mkdir(folder, { recursive: true });
  if (topmost === undefined) return;
  for (let made = folder; made.length >= topmost.length; made = dirname(made)) await syncFolder(dirname(made));
}
