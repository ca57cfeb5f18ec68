import type { Chunks } from '../chunks.ts';
import type { Upload } from '../store.ts';
import type { Bucket, Part, Session } from './bucket.ts';
import { releasePages, reservePage } from './budget.ts';
import { pageBytes, pagesPerPart, recycle, takePage } from './pages.ts';
import type { Send, SendContext } from './send.ts';

/** Beyond this the writer waits. One part may always travel, however large. */
const maxPagesInFlight = 16;

interface Target {
  bucket: Bucket;
  key: string;
  budgetMb: number;
  signal?: AbortSignal;
  sender(signals: Pick<SendContext, 'hurry' | 'stop'>): Send;
}

/** Holds a file for a single request while the shared budget lasts. After that, parts travel as the writer goes on. */
export class CloudUpload implements Upload {
  readonly #target: Target;
  readonly #stop = new AbortController();
  readonly #send: Send;
  readonly #interrupt = (): void => this.#stop.abort();
  /** Not yet on their way. The last one ends in `#room` unused bytes. */
  readonly #pages: Uint8Array[] = [];
  #room = 0;
  #reserved = 0;
  #session: Session | undefined;
  #partsSent = 0;
  #pagesSent = 0;
  readonly #inFlight = new Set<Promise<void>>();
  #pagesInFlight = 0;
  #failure: { error: unknown } | undefined;

  constructor(target: Target) {
    this.#target = target;
    this.#send = target.sender({ stop: this.#stop.signal });
  }

  write(chunks: Chunks): Promise<void> {
    return this.#step(async () => {
      for (const chunk of chunks) {
        for (let done = 0; done < chunk.length; ) {
          const page = (this.#room > 0 && this.#pages.at(-1)) || (await this.#nextPage());
          const piece = chunk.subarray(done, done + this.#room);
          page.set(piece, pageBytes - this.#room);
          this.#room -= piece.length;
          done += piece.length;
        }
      }
    });
  }

  publish(): Promise<void> {
    return this.#step(async () => {
      const { bucket, key } = this.#target;
      const last = this.#pages.slice(-1).map((page) => page.subarray(0, pageBytes - this.#room));
      const chunks = [...this.#pages.slice(0, -1), ...last];
      await this.#drainTo(0);
      if (this.#session) await this.#session.finish(this.#nextPart(chunks));
      else await bucket.put(this.#send, key, chunks, false);
      this.#session = undefined;
      this.#release(this.#pages.splice(0));
    });
  }

  async discard(): Promise<void> {
    this.#stop.abort();
    await Promise.all(this.#inFlight);
    this.#pages.length = 0;
    releasePages(this.#reserved);
    this.#reserved = 0;
    const session = this.#session;
    this.#session = undefined;
    // One try: what is left is dropped by the next run's recovery, or expires.
    await session?.abort(this.#target.sender({ hurry: this.#stop.signal })).catch(() => {});
  }

  async #step(action: () => Promise<void>): Promise<void> {
    const { signal } = this.#target;
    if (signal?.aborted) this.#interrupt();
    signal?.addEventListener('abort', this.#interrupt);
    try {
      await action();
    } catch (error) {
      await this.discard();
      throw error;
    } finally {
      signal?.removeEventListener('abort', this.#interrupt);
    }
  }

  /** Parts leave only when another byte follows them, so the last part is never empty. */
  async #nextPage(): Promise<Uint8Array> {
    if (!this.#session && reservePage(this.#target.budgetMb)) this.#reserved += 1;
    else await this.#sendFullParts();
    const page = takePage();
    this.#pages.push(page);
    this.#room = pageBytes;
    return page;
  }

  async #sendFullParts(): Promise<void> {
    const session = this.#session ?? (await this.#target.bucket.begin(this.#send, this.#target.key));
    this.#session = session;
    while (this.#pages.length >= pagesPerPart(this.#pagesSent)) {
      const pages = this.#pages.splice(0, pagesPerPart(this.#pagesSent));
      await this.#drainTo(Math.max(0, maxPagesInFlight - pages.length));
      this.#pagesInFlight += pages.length;
      const flight = session
        .add(this.#nextPart(pages))
        .then(() => this.#release(pages))
        .catch((error) => {
          this.#failure ??= { error };
        })
        .finally(() => {
          this.#pagesInFlight -= pages.length;
          this.#inFlight.delete(flight);
        });
      this.#inFlight.add(flight);
    }
  }

  #nextPart(chunks: Chunks): Part {
    const offset = this.#pagesSent * pageBytes;
    this.#pagesSent += chunks.length;
    this.#partsSent += 1;
    return { number: this.#partsSent, offset, chunks };
  }

  async #drainTo(pages: number): Promise<void> {
    while (this.#pagesInFlight > pages && !this.#failure) await Promise.race(this.#inFlight);
    if (this.#failure) throw this.#failure.error;
  }

  #release(pages: Uint8Array[]): void {
    const reserved = Math.min(this.#reserved, pages.length);
    releasePages(reserved);
    this.#reserved -= reserved;
    recycle(pages);
  }
}
