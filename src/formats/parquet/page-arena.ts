const slabBytes = 1 << 20;
/** Enough for a default row group. A larger group's other slabs are left to the collector. */
const mostSpareSlabs = 64;

/**
 * Holds one row group's compressed pages in reused slabs. Left in the codec's own buffers, they would grow old
 * there, and only a full garbage collection would free them.
 */
export class PageArena {
  private readonly spare: Buffer[];
  private readonly slabs: Buffer[] = [];
  private used = slabBytes;

  /** `spare` is shared with the arenas of other row groups. */
  constructor(spare: Buffer[]) {
    this.spare = spare;
  }

  /** Copies the bytes in, and adds the pieces that now hold them to `pieces`. */
  store(bytes: Uint8Array, pieces: Uint8Array[]): void {
    for (let from = 0; from < bytes.length; ) {
      if (this.used === slabBytes) {
        this.slabs.push(this.spare.pop() ?? Buffer.allocUnsafeSlow(slabBytes));
        this.used = 0;
      }
      const length = Math.min(bytes.length - from, slabBytes - this.used);
      const piece = (this.slabs.at(-1) as Buffer).subarray(this.used, this.used + length);
      piece.set(length === bytes.length ? bytes : bytes.subarray(from, from + length));
      pieces.push(piece);
      this.used += length;
      from += length;
    }
  }

  release(): void {
    this.spare.push(...this.slabs.splice(0).slice(0, mostSpareSlabs - this.spare.length));
  }
}
