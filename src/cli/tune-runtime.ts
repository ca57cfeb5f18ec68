import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** Process-wide settings, which are the command line's to make and not the library's. */
export function tuneRuntime(): void {
  // Lets a read collect its spent socket buffers early, which keeps memory flat.
  setFlagsFromString('--expose-gc');
  globalThis.gc ??= runInNewContext('gc');
}
