import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import type { Codec } from '../../config/settings.ts';

/** Both functions give the same bytes; `compress` works on another thread. Their result may alias the input. */
export interface PageCodec {
  /** Its CompressionCodec in parquet.thrift. */
  id: number;
  /** How far back it finds repeats, where that is further than an ordinary page. */
  windowBytes?: number;
  compressSync(page: Buffer): Uint8Array;
  compress?(page: Buffer): Promise<Uint8Array>;
}

/** To import a CommonJS package, Node first scans its source, which delays every run. */
const load = createRequire(import.meta.url);

export function loadCodec(codec: Codec, level: number | undefined): PageCodec {
  switch (codec) {
    case 'none':
      return { id: 0, compressSync: (page) => page };
    case 'snappy': {
      const { compress, compressSync }: typeof import('snappy') = load('snappy');
      return { id: 1, compress, compressSync };
    }
    case 'gzip': {
      const { gzip, gzipSync }: typeof import('node:zlib') = load('node:zlib');
      const options = { level: level ?? 6, chunkSize: 64 << 10 };
      return {
        id: 2,
        compress: (page) => promisify(gzip)(page, options),
        compressSync: (page) => gzipSync(page, options),
      };
    }
    case 'zstd': {
      const { Encoder }: typeof import('@toondepauw/node-zstd') = load('@toondepauw/node-zstd');
      const encoder = new Encoder(level ?? 3);
      return {
        id: 6,
        windowBytes: (256 << 10) << Math.min(level ?? 3, 3),
        compress: (page) => encoder.encode(page),
        compressSync: (page) => (page.length < 256 ? storedZstdFrame(page) : encoder.encodeSync(page)),
      };
    }
    case 'lz4': {
      const { compress, compressSync }: typeof import('lz4-napi') = load('lz4-napi');
      // The library puts the page's length before the block; LZ4_RAW is the block alone.
      return {
        id: 7,
        compress: async (page) => (await compress(page)).subarray(4),
        compressSync: (page) => compressSync(page).subarray(4),
      };
    }
  }
}

/** A frame of one raw block (RFC 8878), for a page too short to be worth setting up a compressor. */
function storedZstdFrame(page: Buffer): Buffer {
  const frame = Buffer.allocUnsafe(9 + page.length);
  frame.writeUint32LE(0xfd2fb528, 0);
  frame[4] = 0x20; // A single segment, whose size follows in one byte.
  frame[5] = page.length;
  frame.writeUintLE((page.length << 3) | 1, 6, 3); // The last block, raw.
  frame.set(page, 9);
  return frame;
}
