/** Lets calls use something one after another. A call may give up its turn before it ends. */
export class Turns {
  private last: Promise<void> = Promise.resolve();

  async take<Result>(work: (endTurn: () => void) => Promise<Result>): Promise<Result> {
    const before = this.last;
    let endTurn = (): void => {};
    this.last = new Promise((resolve) => {
      endTurn = resolve;
    });
    await before;
    return work(endTurn).finally(endTurn);
  }
}
