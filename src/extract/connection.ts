import { RivetError } from '../errors/rivet-error.ts';
import { openSource } from '../sources/open-source.ts';
import type { Source, SourceOptions } from '../sources/source.ts';

/** A connection to the source that is opened on first use, and again after each failure. */
export class Connection {
  /** What other connections need in order to share this one's snapshot. */
  token: string | undefined;
  /** Whether the open connection sees the run's snapshot. */
  inSnapshot = false;
  /** Another connection's snapshot, which this one can join again after a failure. Its own ends with it. */
  private joined: string | undefined;
  private source: Source | undefined;
  private closing: Promise<void> | undefined;
  private readonly onAbort = (): void => void this.close();

  constructor(private readonly options: SourceOptions & { signal: AbortSignal }) {}

  async use<Result>(work: (source: Source) => Promise<Result>): Promise<Result> {
    try {
      return await work(this.source ?? (await this.open()));
    } catch (thrown) {
      await this.close();
      throw thrown;
    }
  }

  /** Takes a new snapshot, or joins the one that `join` names. */
  holdSnapshot(join?: string): Promise<void> {
    return this.use(async (source) => {
      const { held, token } = await source.holdSnapshot(join);
      this.inSnapshot = held;
      this.token = token;
      this.joined = join;
    });
  }

  /** Cancels whatever is running on the server. */
  close(): Promise<void> {
    this.options.signal.removeEventListener('abort', this.onAbort);
    this.closing = this.source?.close() ?? this.closing;
    this.source = undefined;
    this.inSnapshot = false;
    return this.closing ?? Promise.resolve();
  }

  private async open(): Promise<Source> {
    const { signal } = this.options;
    signal.throwIfAborted();
    this.source = await openSource(this.options);
    signal.throwIfAborted();
    signal.addEventListener('abort', this.onAbort);
    if (this.joined === undefined) return this.source;
    try {
      this.inSnapshot = (await this.source.holdSnapshot(this.joined)).held;
      return this.source;
    } catch (thrown) {
      // The snapshot ended with its holder. Slices cut by key are still sound without it.
      if (!RivetError.from(thrown).transient) throw thrown;
      this.joined = undefined;
      await this.close();
      return this.open();
    }
  }
}
