import { createHash } from 'node:crypto';

/** Fixed, so that a run is repeatable. Set `RIVET_TEST_SEED` to explore other cases or to replay one. */
const SEED = process.env.RIVET_TEST_SEED ?? '1';

/** True under `npm run test:full`, where sweeps try every case instead of a sample. */
export const FULL = process.env.RIVET_TEST_FULL === '1';

/** Random choices that depend only on the seed and `label`, so one test does not shift another's. */
export class Random {
  readonly #label: string;
  #draws = 0;

  constructor(label: string) {
    this.#label = label;
  }

  bytes(length: number): Buffer {
    return createHash('shake256', { outputLength: length })
      .update(`${SEED}/${this.#label}/${this.#draws++}`)
      .digest();
  }

  /** In [0, 1). */
  fraction(): number {
    return this.bytes(6).readUIntLE(0, 6) / 2 ** 48;
  }

  /** From `min` to `max`, both included. */
  int(min: number, max: number): number {
    return min + Math.floor(this.fraction() * (max - min + 1));
  }

  pick<T>(items: readonly T[]): T {
    return items[this.int(0, items.length - 1)] as T;
  }

  /** `count` of the items, in their order; all of them under `npm run test:full`. */
  sample<T>(items: readonly T[], count: number): T[] {
    const kept = [...items];
    while (!FULL && kept.length > count) kept.splice(this.int(0, kept.length - 1), 1);
    return kept;
  }
}
