import { createHash } from 'node:crypto';

export type Chunks = readonly Uint8Array[];

export function sizeOf(chunks: Chunks): number {
  return chunks.reduce((sum, chunk) => sum + chunk.length, 0);
}

export function md5Of(chunks: Chunks): Buffer {
  return chunks.reduce((hash, chunk) => hash.update(chunk), createHash('md5')).digest();
}

/** What follows the first `count` bytes, without copying. */
export function skip(chunks: Chunks, count: number): Chunks {
  let left = count;
  return chunks.flatMap((chunk) => {
    const skipped = Math.min(left, chunk.length);
    left -= skipped;
    return skipped < chunk.length ? [chunk.subarray(skipped)] : [];
  });
}

/** Calls `write`, which may take fewer bytes than it is offered, until it has taken them all. */
export async function writeFully(chunks: Chunks, write: (rest: Chunks) => Promise<number>): Promise<void> {
  let rest = skip(chunks, 0);
  while (rest.length > 0) rest = skip(rest, await write(rest));
}
