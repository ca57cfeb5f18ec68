import { existsSync } from 'node:fs';
import { mkdir, open, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, RivetError, systemCode } from '../../errors/rivet-error.ts';

/** Spares a long look at the catalog. `createFile` has the last word. */
export function refuseExisting(path: string | undefined): void {
  if (path !== undefined && existsSync(path)) throw alreadyExists(path);
}

/** Never replaces a file or follows a link, and leaves no half-written one. */
export async function createFile(path: string, text: string): Promise<void> {
  const unwritable = (cause: unknown): never => {
    const message = `Cannot write ${path}: ${messageOf(cause)}. Check the path, its permissions and the free space.`;
    throw new RivetError('CLI_OUTPUT_UNWRITABLE', message, { cause });
  };
  await mkdir(dirname(path), { recursive: true }).catch(unwritable);
  const file = await open(path, 'wx').catch((cause) => {
    if (systemCode(cause) === 'EEXIST') throw alreadyExists(path);
    return unwritable(cause);
  });
  try {
    await file.writeFile(text).finally(() => file.close());
  } catch (cause) {
    await rm(path, { force: true });
    unwritable(cause);
  }
}

function alreadyExists(path: string): RivetError {
  return new RivetError('INIT_CONFIG_EXISTS', `${path} exists, and is left as it is. Move it, or name another file.`);
}
