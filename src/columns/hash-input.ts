import { ByteBuffer } from './byte-buffer.ts';

const longestCached = 4096;

/** A buffer that is filled and hashed millions of times. Making a view costs more than the hash, so views are kept. */
export class HashInput extends ByteBuffer {
  private views: (Buffer | undefined)[] = [];
  private viewed = this.data;

  override contents(): Buffer {
    if (this.size >= longestCached) return super.contents();
    if (this.viewed !== this.data || this.views.length === 0) {
      this.viewed = this.data;
      this.views = new Array(longestCached);
    }
    const view = this.views[this.size] ?? super.contents();
    this.views[this.size] = view;
    return view;
  }
}
