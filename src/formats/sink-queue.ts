/** Runs one part's writes in order. After a failure or `abandon`, those that have not begun are dropped. */
export class SinkQueue {
  abandoned = false;
  private tail: Promise<void> = Promise.resolve();
  private unfinished = 0;

  /** Resolves when the write and all before it are done; rejects with the first failure. */
  add(write: () => Promise<void>): Promise<void> {
    this.unfinished++;
    this.tail = this.tail.then(async () => {
      if (!this.abandoned) await write();
      this.unfinished--;
    });
    // The failure stays in `tail` for the next caller, who may come later than Node's check for unhandled ones.
    this.tail.catch(() => {});
    return this.tail;
  }

  /** The writes that are under way or have failed, or `undefined` when there are none. */
  get backlog(): Promise<void> | undefined {
    return this.unfinished > 0 ? this.tail : undefined;
  }

  async abandon(): Promise<void> {
    this.abandoned = true;
    await this.tail.catch(() => {});
  }
}
