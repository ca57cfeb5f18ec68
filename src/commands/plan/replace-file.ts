import { chmod, chown, mkdir, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { newNonce } from '../../dataset/names.ts';
import { messageOf, RivetError } from '../../errors/rivet-error.ts';

/** Writes a file whole or not at all. One that exists keeps its permissions, and a link to it stays a link. */
export async function replaceFile(path: string, content: string | Uint8Array): Promise<void> {
  const target = await realpath(path).catch(() => path);
  const staged = join(dirname(target), `.${basename(target)}.${newNonce()}`);
  try {
    const old = await stat(path).catch(() => undefined);
    // A pipe or a device, such as /dev/stdout, is not ours to replace.
    if (old && !old.isFile()) return await writeFile(path, content);
    await mkdir(dirname(target), { recursive: true });
    await writeFile(staged, content, { flag: 'wx', mode: old ? 0o600 : undefined, flush: true });
    if (old) {
      // Only root may give a file away.
      await chown(staged, old.uid, old.gid).catch(() => {});
      await chmod(staged, old.mode);
    }
    await rename(staged, target);
  } catch (cause) {
    await rm(staged, { force: true }).catch(() => {});
    const message = `Cannot write ${path}: ${messageOf(cause)}. Check the path and its permissions.`;
    throw new RivetError('CLI_OUTPUT_UNWRITABLE', message, { cause });
  }
}
