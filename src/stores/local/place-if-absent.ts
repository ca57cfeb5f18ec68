import { link, mkdir, readdir, rename, rm, rmdir, stat, unlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { systemCode } from '../../errors/rivet-error.ts';
import { ifMissing, ignoring } from './errors.ts';
import { stagingPath } from './staged-file.ts';

const linksUnsupported = ['EPERM', 'ENOTSUP', 'ENOSYS', 'EMLINK'];
const claimSuffix = '.claim.tmp';

export function isClaim(name: string): boolean {
  return name.startsWith('.') && name.endsWith(claimSuffix);
}

/** Gives a staged file its name unless that is taken. Either way the staged name is gone afterwards. */
export async function placeIfAbsent(staged: string, target: string): Promise<boolean> {
  try {
    await link(staged, target);
    return true;
  } catch (error) {
    if (systemCode(error) === 'EEXIST') return false;
    if (linksUnsupported.includes(systemCode(error) ?? '')) return await placeByClaim(staged, target);
    throw error;
  } finally {
    await rm(staged, { force: true });
  }
}

/**
 * For file systems without hard links. An exclusive open would show a half-written file, and a lock would outlive a
 * dead holder. But a folder cannot be renamed onto one that holds a file: so each racer wraps its finished file in a
 * folder, one of them gets the claim's name, and any racer completes that claim.
 */
async function placeByClaim(staged: string, target: string): Promise<boolean> {
  const claim = join(dirname(target), `.${basename(target)}${claimSuffix}`);
  const wrapper = stagingPath(target);
  const ours = basename(staged);
  try {
    await mkdir(wrapper);
    await rename(staged, join(wrapper, ours));
    const claimed = await rename(wrapper, claim).then(() => true, ignoring('ENOTEMPTY', 'EEXIST'));
    await completeClaim(claim, target);
    // A file that is still in the claim came after the target existed.
    const withdrawn = await unlink(join(claim, ours)).then(() => true, ifMissing);
    await rmdir(claim).catch(ignoring('ENOENT', 'ENOTEMPTY', 'EEXIST'));
    return claimed === true && !withdrawn;
  } finally {
    await rm(wrapper, { recursive: true, force: true });
  }
}

async function completeClaim(claim: string, target: string): Promise<void> {
  // In this order: a claim seen before the target was found absent is the first claim.
  const [claimant] = (await readdir(claim).catch(ifMissing)) ?? [];
  if (claimant === undefined || (await stat(target).catch(ifMissing))) return;
  await rename(join(claim, claimant), target).catch(ifMissing);
}
