import { ByteBuffer } from '../../columns/byte-buffer.ts';
import type { PageCodec } from './codecs.ts';
import { type Page, writePageHeader } from './page.ts';
import { PageArena } from './page-arena.ts';

/** A shorter page is compressed sooner than it is handed to another thread. */
const shortPage = 16 << 10;
/** With this much at the codec, besides one long page, the source waits. */
const mostBytesInFlight = 768 << 10;
const mostSpareBodies = 8;

/** The memory that outlives a row group. */
export class PageBuffers {
  readonly slabs: Buffer[] = [];
  readonly header = new ByteBuffer();
  /** Smallest first, so that short pages leave the large buffers to long ones. */
  private readonly bodies: ByteBuffer[] = [];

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
}

/** Compresses the pages of one row group, and holds them until the group is written. */
export class PageCompressor {
  private readonly codec: PageCodec;
  private readonly buffers: PageBuffers;
  private readonly arena: PageArena;
  /** A job that fails stays here, so that whoever waits next hears of it. */
  private readonly jobs = new Set<Promise<void>>();
  private bytesInFlight = 0;

  constructor(codec: PageCodec, buffers: PageBuffers) {
    this.codec = codec;
    this.buffers = buffers;
    this.arena = new PageArena(buffers.slabs);
  }

  /** An empty buffer for a page's body of about this size, to be handed back through `add`. */
  body(bytes: number): ByteBuffer {
    return this.buffers.takeBody(bytes);
  }

  add(kind: Page['kind'], encoding: number, values: number, body: ByteBuffer): Page {
    const page: Page = { kind, encoding, values, size: body.size, headerSize: 0, stored: [] };
    if (body.size < shortPage || !this.codec.compress) {
      this.store(page, this.codec.compressSync(body.contents()), body);
      return page;
    }
    this.bytesInFlight += page.size;
    const job = this.codec.compress(body.contents()).then((compressed) => {
      this.store(page, compressed, body);
      this.bytesInFlight -= page.size;
      this.jobs.delete(job);
    });
    job.catch(() => {});
    this.jobs.add(job);
    return page;
  }

  /** A promise when the codec has fallen behind. */
  backPressure(): Promise<void> | undefined {
    if (this.bytesInFlight <= mostBytesInFlight + (this.codec.windowBytes ?? 0)) return undefined;
    return Promise.race(this.jobs).then(() => this.backPressure());
  }

  /** Resolves when every page is stored. */
  async drain(): Promise<void> {
    await Promise.all(this.jobs);
  }

  /** Gives the pages' memory to later row groups. */
  release(): void {
    this.arena.release();
  }

  private store(page: Page, compressed: Uint8Array, body: ByteBuffer): void {
    const { header } = this.buffers;
    header.clear();
    writePageHeader(header, page, compressed.length);
    page.headerSize = header.size;
    this.arena.store(header.contents(), page.stored);
    this.arena.store(compressed, page.stored);
    this.buffers.returnBody(body);
  }
}
