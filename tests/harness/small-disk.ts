import { command } from '../stand/command.ts';
import { note, scratchFolder } from '../stand/stand.ts';
import type { RunOptions } from './project.ts';

export interface SmallDisk {
  /** Use it as the destination. */
  readonly path: string;
  /** Pass these to the run that is to find the disk full. */
  readonly runOptions: RunOptions;
  /** Makes room, for the run after. */
  grow(): Promise<void>;
}

/**
 * A folder that fills up after `bytes`: a tmpfs (ENOSPC) where we may mount one, else a limit on the size of every file
 * that the run writes (EFBIG). So make one part outgrow it, and leave room for the state file.
 */
export async function smallDisk(bytes: number): Promise<SmallDisk> {
  const path = scratchFolder('disk');
  try {
    await command('mount', ['-t', 'tmpfs', '-o', `size=${bytes}`, 'tmpfs', path]);
  } catch {
    return { path, runOptions: { fileSizeLimit: bytes }, grow: async () => {} };
  }
  note('mounts', path);
  return { path, runOptions: {}, grow: async () => void (await command('mount', ['-o', 'remount,size=1g', path])) };
}
