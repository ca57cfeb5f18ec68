import type { ByteBuffer } from '../../columns/byte-buffer.ts';
import { Struct } from './thrift.ts';

export const encodings = { plain: 0, rle: 3, rleDictionary: 8 } as const;
const pageTypes = { data: 0, dictionary: 2 } as const;

/** Data pages are of version 1, which every reader takes. */
export interface Page {
  kind: keyof typeof pageTypes;
  encoding: number;
  values: number;
  /** The body's length before compression. */
  size: number;
  /** Set, like `stored`, when the page has been compressed. */
  headerSize: number;
  /** The header, then the compressed body, in as many pieces as they took. */
  stored: Uint8Array[];
}

export function writePageHeader(out: ByteBuffer, page: Page, compressedSize: number): void {
  const header = new Struct(out).i32(1, pageTypes[page.kind]).i32(2, page.size).i32(3, compressedSize);
  if (page.kind === 'dictionary') {
    header.struct(7, (dictionary) => dictionary.i32(1, page.values).i32(2, page.encoding));
  } else {
    header.struct(5, (data) =>
      data.i32(1, page.values).i32(2, page.encoding).i32(3, encodings.rle).i32(4, encodings.rle),
    );
  }
  header.end();
}
