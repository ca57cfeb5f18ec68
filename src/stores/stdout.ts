import { writev } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { messageOf, RivetError, systemCode } from '../errors/rivet-error.ts';
import { type Chunks, writeFully } from './chunks.ts';
import type { Store } from './store.ts';

const stdoutDescriptor = 1;
const writeDescriptor = promisify(writev);

/** Writes to the descriptor itself: `process.stdout` hides short writes to a file, and every error from a worker. */
export function stdoutStore(signal?: AbortSignal): Store {
  const nothing = async (): Promise<undefined> => undefined;
  const refuse = async (path: string): Promise<never> => {
    throw new RivetError('INTERNAL_RUN_INVARIANT', `stdout takes data only, and was given ${path}.`);
  };
  return {
    uri: 'stdout',
    can: { keepFiles: false },
    upload: () => ({
      write: (chunks) => writeFully(chunks, (rest) => writeSome(rest, signal)),
      publish: nothing,
      discard: nothing,
    }),
    put: refuse,
    create: refuse,
    move: refuse,
    get: nothing,
    stat: nothing,
    async *list() {},
    folders: async () => [],
    remove: nothing,
    discardUploads: nothing,
    close: nothing,
  };
}

async function writeSome(chunks: Chunks, signal?: AbortSignal): Promise<number> {
  if (signal?.aborted) throw new RivetError('RUN_INTERRUPTED', 'Interrupted while writing to stdout.');
  try {
    return (await writeDescriptor(stdoutDescriptor, chunks)).bytesWritten;
  } catch (cause) {
    if (systemCode(cause) !== 'EAGAIN') throw writeFailure(cause);
    await sleep(1);
    return 0;
  }
}

function writeFailure(cause: unknown): RivetError {
  const closed = systemCode(cause) === 'EPIPE' || systemCode(cause) === 'ECONNRESET';
  const message = closed
    ? 'The reader closed stdout before the export ended. Let it read to the end, or export to a file.'
    : `Cannot write to stdout (${messageOf(cause)}). Check where it is redirected, and the free space there.`;
  return new RivetError('DEST_WRITE_FAILED', message, { cause });
}
