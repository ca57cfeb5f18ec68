export const pageBytes = 1024 * 1024;

/** Reuse keeps memory flat; holding the spare pages weakly gives them back once uploads have ended. */
let spare = new WeakRef<ArrayBufferLike[]>([]);

export function takePage(): Uint8Array {
  return new Uint8Array(spare.deref()?.pop() ?? Buffer.allocUnsafeSlow(pageBytes).buffer);
}

export function recycle(pages: readonly Uint8Array[]): void {
  const buffers = spare.deref() ?? [];
  for (const page of pages) buffers.push(page.buffer);
  spare = new WeakRef(buffers);
}

/**
 * A file's size is unknown until it ends, and S3 takes 10,000 parts. So parts are 8 MiB for the first 12 GiB, and then
 * grow with the file, which reaches 3 TiB.
 */
export function pagesPerPart(pagesSent: number): number {
  return Math.max(8, Math.ceil(pagesSent / 1536));
}
