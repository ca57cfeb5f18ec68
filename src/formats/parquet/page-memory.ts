import { ByteBuffer } from '../../columns/byte-buffer.ts';

const blockBytes = 16 << 10;
/** Enough for a default row group. A larger group's other blocks are left to the collector. */
const mostSpareBlocks = 2048;
const mostSpareBodies = 8;

/**
 * The reused memory that pages pass through: a body until it is compressed, then blocks until it is written. Left in
 * the codec's own buffers, pages would grow old there, and only a full garbage collection would free them.
 */
export class PageMemory {
  /** Smallest first, so that short pages leave the large buffers to long ones. */
  private readonly bodies: ByteBuffer[] = [];
  private readonly blocks: ArrayBufferLike[] = [];

  /** An empty buffer for a page's body of about this size. */
  takeBody(bytes: number): ByteBuffer {
    const index = this.bodies.findIndex(({ data }) => data.length >= bytes);
    return index < 0 ? new ByteBuffer() : (this.bodies.splice(index, 1)[0] as ByteBuffer);
  }

  returnBody(body: ByteBuffer): void {
    body.clear();
    this.bodies.push(body);
    this.bodies.sort((a, b) => a.data.length - b.data.length);
    if (this.bodies.length > mostSpareBodies) this.bodies.shift();
  }

  /** Copies a short header and what follows it into blocks. */
  store(header: Uint8Array, rest: Uint8Array): Uint8Array[] {
    const pieces: Uint8Array[] = [];
    for (let from = -header.length; from < rest.length; from += blockBytes) {
      const block = this.blocks.pop() ?? Buffer.allocUnsafeSlow(blockBytes).buffer;
      const piece = new Uint8Array(block, 0, Math.min(blockBytes, rest.length - from));
      if (from < 0) piece.set(header);
      piece.set(rest.subarray(Math.max(from, 0), from + blockBytes), Math.max(-from, 0));
      pieces.push(piece);
    }
    return pieces;
  }

  /** Takes back pieces that `store` gave. */
  release(pieces: readonly Uint8Array[]): void {
    for (const { buffer } of pieces.slice(0, mostSpareBlocks - this.blocks.length)) this.blocks.push(buffer);
  }
}
