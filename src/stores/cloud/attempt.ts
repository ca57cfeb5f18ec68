import { addAbortSignal, Readable } from 'node:stream';
import type { Chunks } from '../chunks.ts';

const sliceBytes = 256 * 1024;

/** One try of a request. It is given up when no byte moves for a while, however long the whole transfer takes. */
export class Attempt {
  readonly #controller = new AbortController();
  readonly #watchdog: NodeJS.Timeout;
  stalled = false;

  constructor(patienceMs: number) {
    this.#watchdog = setTimeout(() => {
      this.stalled = true;
      this.#controller.abort();
    }, patienceMs);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Settles as soon as the attempt is given up or `stop` fires, also where an SDK does not heed the signal. */
  async run<T>(request: (attempt: Attempt) => Promise<T>, stop?: AbortSignal): Promise<T> {
    const abort = (): void => this.#controller.abort();
    stop?.addEventListener('abort', abort);
    try {
      return await new Promise<T>((resolve, reject) => {
        this.signal.addEventListener('abort', () => reject(this.signal.reason));
        request(this).then(resolve, reject);
      });
    } catch (thrown) {
      // A store may refuse a request before it has read the body, and then never read the rest.
      abort();
      throw thrown;
    } finally {
      clearTimeout(this.#watchdog);
      stop?.removeEventListener('abort', abort);
    }
  }

  /** A request body over the caller's memory. */
  body(chunks: Chunks): Readable {
    return Readable.from(this.#slices(chunks), { objectMode: false });
  }

  async collect(response: Readable): Promise<Buffer> {
    const chunks: Buffer[] = [];
    for await (const chunk of addAbortSignal(this.signal, response)) {
      this.#watchdog.refresh();
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }

  *#slices(chunks: Chunks): Iterable<Uint8Array> {
    for (const chunk of chunks) {
      for (let start = 0; start < chunk.length; start += sliceBytes) {
        this.#watchdog.refresh();
        yield chunk.subarray(start, start + sliceBytes);
      }
    }
  }
}
